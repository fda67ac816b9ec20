-- The tier of service that a response was billed at. It is empty for the standard one.
ALTER TABLE ledger_entries ADD COLUMN tier TEXT NOT NULL DEFAULT '';

-- Every transcript is read again, for its tiers, advisors and gateways' answers.
DELETE FROM ledger_sources;
-- And every entry is priced again, since local models are free.
UPDATE ledger_basis SET value = '' WHERE name = 'prices';

CREATE INDEX ledger_accounts_by_session ON ledger_accounts (session);
