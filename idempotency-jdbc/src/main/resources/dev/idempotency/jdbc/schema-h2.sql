-- H2 counts a character beyond U+FFFF as two.
CREATE TABLE IF NOT EXISTS idempotency_record (
  id              BINARY(16)   NOT NULL PRIMARY KEY,
  operation       VARCHAR(510) NOT NULL,
  scope           VARCHAR(510) NOT NULL,
  idempotency_key VARCHAR(510) NOT NULL,
  request_hash    BINARY(32)   NOT NULL,
  status          VARCHAR(9)   NOT NULL,
  owner_token     BIGINT       NOT NULL,
  attempt         INTEGER      NOT NULL,
  lease_until     TIMESTAMP(6) WITH TIME ZONE,
  expires_at      TIMESTAMP(6) WITH TIME ZONE,
  created_at      TIMESTAMP(6) WITH TIME ZONE NOT NULL,
  trace_id        VARCHAR(64),
  outcome         VARBINARY
);

CREATE INDEX IF NOT EXISTS idempotency_record_expiry ON idempotency_record (expires_at);
