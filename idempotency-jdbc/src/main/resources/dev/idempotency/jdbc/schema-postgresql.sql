-- The free space lets a completion stay on its claim's page, and so leave the indexes alone.
CREATE TABLE IF NOT EXISTS idempotency_record (
  id              BYTEA       NOT NULL PRIMARY KEY,
  operation       TEXT        NOT NULL,
  scope           TEXT        NOT NULL,
  idempotency_key TEXT        NOT NULL,
  request_hash    BYTEA       NOT NULL,
  status          TEXT        NOT NULL,
  owner_token     BIGINT      NOT NULL,
  attempt         INTEGER     NOT NULL,
  lease_until     TIMESTAMPTZ,
  expires_at      TIMESTAMPTZ,
  created_at      TIMESTAMPTZ NOT NULL,
  trace_id        TEXT,
  outcome         BYTEA
) WITH (fillfactor = 80);

CREATE INDEX IF NOT EXISTS idempotency_record_expiry ON idempotency_record (expires_at);
