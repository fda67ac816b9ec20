"""The ledger's transactions. Doing any of them twice is the same as doing it once."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from sqlite3 import Connection

from attrs import astuple

from mjolnir.harnesses.model_names import at_tier, is_local, plain_name, tier_of
from mjolnir.ledger.prices import PriceTable
from mjolnir.ledger.rates import share
from mjolnir.model.spend import MANAGED, QUARTER, UNKNOWN, Account, Posting
from mjolnir.model.tokens import Tokens
from mjolnir.store.ledger import accounts, entries, turns
from mjolnir.store.ledger.entries import LedgerEntry
from mjolnir.zones import day_of, day_span

# These bound how long one transaction keeps the store's writer from other work.
_TURNS_AT_ONCE = 200
_ENTRIES_AT_ONCE = 5000
# The keys of entries that each sum many responses.
_SUMS = tuple(f"{agent}:" for agent in (MANAGED, "copilot", "hermes", "mistral-vibe"))


class LedgerTransactions:
    """Each public method is a transaction, and leaves the sums agreeing with the entries."""

    def __init__(self, price_table: PriceTable, zone: tzinfo) -> None:
        self._price_table = price_table
        self._zone = zone

    def post(self, db: Connection, postings: Iterable[Posting], read: Mapping[str, str]) -> bool:
        """Whether any of it was news. `read` stamps the transcripts that are now in whole."""
        sightings = []
        for account, responses in postings:
            number, model = self._account(db, account), account.model
            for response, at, *counts, cost in responses:
                key = f"{account.agent}:{response}"
                sightings.append((self._entry(key, at, number, model, counts, cost or None), model))
        stored = entries.load_entries(db, (entry.key for entry, _ in sightings))
        merged = dict(stored)
        for sighting in sightings:
            known = merged.get(key := sighting[0].key)
            merged[key] = sighting if known is None else self._merge(db, known, sighting)
        news = [each[0] for key, each in merged.items() if each != stored.get(key)]
        replaced = [stored[each.key][0] for each in news if each.key in stored]
        # Answers that shared a gateway's id may have been entered as one, under that id alone.
        for key in {each.key.partition("#")[0] for each in news if "#" in each.key}:
            replaced += entries.delete_entries(db, key)
        self._save(db, news, replaced)
        entries.save_sources(db, read)
        return bool(news)

    def settle(self, db: Connection) -> None:
        """Take in some of what managed sessions have noted."""
        handed = entries.quarters_of(db, accounts.settle_claims(db))
        quarters = set()
        for turn in turns.take_unsettled(db, _TURNS_AT_ONCE):
            before = entries.delete_entries(db, turn.key)
            entries.save_entries(db, self._unshown(db, turn))
            quarters |= {at - at % QUARTER for at in (turn.ended, *(each.at for each in before))}
        entries.sum_quarters(db, quarters)
        self._sum_days(db, (*handed, *quarters))

    def reprice(self, db: Connection, after: str) -> str | None:
        """Some of the entries that follow a key. Returns the last, or None if there were none."""
        batch = entries.entries_after(db, after, _ENTRIES_AT_ONCE)
        again = (
            self._entry(*old[:3], at_tier(model, old.tier), old.counts, old.reported_cost)
            for old, model in batch
        )
        self._save(db, [new for new, (old, _) in zip(again, batch, strict=True) if new != old], [])
        return batch[-1][0].key if batch else None

    def rebase(self, db: Connection, basis: Mapping[str, str]) -> None:
        """After a change of prices or of time zone."""
        accounts.set_providers(db, {model: self._provider(model) for model in accounts.models(db)})
        self._sum_days(db, entries.forget_days(db))
        entries.save_basis(db, basis)

    def _account(self, db: Connection, account: Account) -> int:
        account = account._replace(
            project=account.project or UNKNOWN,
            branch=account.branch or UNKNOWN,
            model=plain_name(account.model) or UNKNOWN,
        )
        owner = account.conversation if account.agent == MANAGED else None
        return accounts.find_account(db, account) or accounts.open_account(
            db, account, self._provider(account.model), owner
        )

    def _provider(self, model: str) -> str:
        return self._price_table.provider(model) or UNKNOWN

    def _entry(
        self, key: str, at: int, account: int, model: str, counts: Sequence[int], own: int | None
    ) -> LedgerEntry:
        """`own` is the cost that the agent gave."""
        given, output, read, for_minutes, for_an_hour = counts
        kinds = given, output, read, for_minutes + for_an_hour
        rates = self._price_table.rates(model, at // 1000)
        costs = rates.costs(counts, not key.startswith(_SUMS)) if rates else (0, 0, 0, 0)
        if own is not None:
            costs = share(own, costs if any(costs) else kinds)
        unpriced = sum(kinds) if rates is None and own is None else 0
        return LedgerEntry._make(
            (key, at, account, *kinds, for_an_hour, own, *costs, unpriced, tier_of(model))
        )

    def _merge(
        self, db: Connection, known: tuple[LedgerEntry, str], sighting: tuple[LedgerEntry, str]
    ) -> tuple[LedgerEntry, str]:
        """A fork or a resumed session copies responses. The original is the one that pays."""
        (old, _), (new, _) = known, sighting
        if new == old:
            return known

        def precedence(candidate: tuple[LedgerEntry, str]) -> tuple[bool, bool, int, bool]:
            entry, model = candidate
            is_tie = new.at == old.at and new.account != old.account
            is_turn = is_tie and turns.was_in_turn(db, entry.account, entry.at)
            return model in ("", UNKNOWN), not is_local(model), entry.at, not is_turn

        first, model = min(known, sighting, key=precedence)
        given, output, read, written, for_an_hour = map(max, old[3:8], new[3:8])
        counts = given, output, read, written - for_an_hour, for_an_hour
        costs = [each.reported_cost for each in (old, new) if each.reported_cost is not None]
        billed = at_tier(model, None if tier_of(model) else old.tier or new.tier)
        return self._entry(*first[:3], billed, counts, max(costs, default=None)), model

    def _unshown(self, db: Connection, turn: turns.NotedTurn) -> list[LedgerEntry]:
        """What the turn's report holds beyond the responses in its transcripts."""
        report, shown = turn.report, turns.shown_by_transcripts(db, turn)
        if report.by_model and not shown.tokens:
            return [self._part(db, turn, *part) for part in report.by_model.items()]
        given = astuple(report.tokens)[:3]
        pairs = zip((*given, report.tokens.cache_write), shown.counts, strict=True)
        rest = [*(max(reported - seen, 0) for reported, seen in pairs), 0]
        if shown.tokens and not any(rest):
            return []
        cost = None if report.cost is None else max(report.cost - shown.cost, 0)
        if cost is None and report.running_cost is not None and not turn.is_fork:
            # A figure that has started again from zero says nothing of this turn.
            cost = max(report.running_cost - turns.cost_so_far(db, turn), 0) or None
        if not (any(rest) or cost):
            return []
        account = self._account(db, turn.account)
        return [self._entry(turn.key, turn.ended, account, report.model, rest, cost)]

    def _part(
        self, db: Connection, turn: turns.NotedTurn, model: str, tokens: Tokens
    ) -> LedgerEntry:
        account = self._account(db, turn.account._replace(model=model))
        return self._entry(f"{turn.key}/{model}", turn.ended, account, model, astuple(tokens), None)

    def _save(self, db: Connection, new: list[LedgerEntry], old: list[LedgerEntry]) -> None:
        entries.save_entries(db, new)
        touched = {(each.account, each.at - each.at % QUARTER) for each in (*new, *old)}
        turns.unsettle(db, dict(sorted(touched, reverse=True)).items())
        quarters = {quarter for _, quarter in touched}
        entries.sum_quarters(db, quarters)
        self._sum_days(db, quarters)

    def _sum_days(self, db: Connection, times: Iterable[int]) -> None:
        days = {day_of(at, self._zone) for at in times}
        entries.sum_days(db, (day_span(day, self._zone) for day in days))
