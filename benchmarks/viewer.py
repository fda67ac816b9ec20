"""The viewer with 200 sessions, a 10,000-item transcript and a flood, against without."""

import statistics

from benchmarks.harness import Figure, interleaved, ratio, scratch_bench
from benchmarks.workloads import FLOOD, ITEMS, LAST_WORDS, SESSIONS, conversation, crowd
from tests.support.browser import DESK, chromium, origin, sign_in

ROUNDS = 9
KEYS = 60

# Times are taken in the page, so they hold nothing of Playwright's.
UNTIL_PAINTED = """async ([selector, text]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const has = (each) => each.textContent.includes(text);
  while (![...document.querySelectorAll(selector)].some(has)) await frame();
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() / 1000;
}"""
TIME_KEYS = """() => {
  window.delays = [];
  addEventListener("keydown", ({ timeStamp }) => {
    const painted = () => delays.push((performance.now() - timeStamp) / 1000);
    requestAnimationFrame(() => setTimeout(painted));
  });
}"""
BYTES_FETCHED = "performance.getEntries().reduce((sum, each) => sum + (each.transferSize ?? 0), 0)"


def run(bench):
    with chromium() as browser:
        page = signed_in(browser, bench.daemon)
        site = origin(page)
        page.get_by_text("No agent is running").wait_for()
        page.evaluate("document.fonts.ready.then(() => {})")
        yield Figure("the first load", page.evaluate(BYTES_FETCHED) / 1000, "kB", at_most=250)

        with scratch_bench() as crowded, signed_in(browser, crowded.daemon) as other:
            crowd(crowded)
            seconds = load_times(
                (other, origin(other), "main [data-row]", "Task"),
                (page, site, "main", "No agent is running"),
            )
        yield ratio(f"the fleet, with {SESSIONS} sessions", *seconds, at_most=2)

        long, short = conversation(bench, ITEMS), conversation(bench)
        urls = [f"{site}/#/session/{each.id}" for each in (long, short)]
        seconds = load_times(*((page, url, ".prose", LAST_WORDS) for url in urls))
        yield ratio(f"a session of {ITEMS:,} items", *seconds, at_most=2)

        diffs = [f"{site}/#/session/{each.id}/changes" for each in (long, short)]
        for session, lines in ((long, 100_000), (short, 10_000)):
            session.answer(f"run: seq -f 'line %g' {lines} > long.txt")
        seconds = load_times(*((page, url, ".diff code", "line 1") for url in diffs))
        yield ratio("a diff of 100,000 lines, against 10,000", *seconds, at_most=10)

        page.goto(urls[1])
        flooded, quiet = typing(page, short)
    yield ratio("a key during a flood", flooded, quiet)
    slow = statistics.quantiles(flooded, n=20)[-1]
    yield Figure("the same, 95th percentile", slow * 1000, "ms", at_most=100)


def signed_in(browser, daemon):
    page = browser.new_page(**DESK)
    sign_in(page, daemon)
    return page


def load_times(*visits):
    """From the start of navigation, with the files cached, until the text has been painted."""

    def loading(seconds, page, url, *wanted):
        def load():
            page.goto(url, wait_until="commit")
            seconds.append(page.evaluate(UNTIL_PAINTED, wanted))
            page.goto("about:blank")

        page.goto("about:blank")
        return load

    samples = [[] for _ in visits]
    interleaved(ROUNDS, *(loading(own, *each) for own, each in zip(samples, visits, strict=True)))
    return [seconds[1:] for seconds in samples]


def typing(page, session):
    def type_keys():
        page.get_by_label("Prompt", exact=True).press_sequentially("a" * KEYS, delay=30)
        return page.evaluate("delays.splice(0)")

    page.evaluate(TIME_KEYS)
    quiet = type_keys()
    session.prompt(FLOOD)
    page.get_by_role("button", name="Interrupt").wait_for()
    flooded = type_keys()
    assert session.get()["chat_phase"] == "running", "the flood ended too soon"
    return flooded, quiet
