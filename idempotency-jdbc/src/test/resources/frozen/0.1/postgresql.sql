-- The table and rows of version 0.1. Every later version must read them. Do not edit.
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

INSERT INTO idempotency_record
  (id, operation, scope, idempotency_key, request_hash, status, owner_token, attempt,
   lease_until, expires_at, created_at, trace_id, outcome)
VALUES
  ('\xd3c87b703f7297c262a29155b70183e5', 'orders.place', 'tenant:7', 'Zoë''s 😀 ',
   '\x000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'COMPLETED', -9223372036854775808, 1, NULL, '2999-01-01 00:00:00+00',
   '2026-03-29 01:30:15.123456+00', '0af7651916cd43dd8448eb211c80319c', '\x0100ff275c80'),
  ('\xd76f845463caa62e390b0d4a8861c695', 'orders.place', '', 'failed',
   '\x000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'FAILED', 9223372036854775807, 2, NULL, NULL,
   '2026-03-29 01:30:15.123456+00', NULL, '\x017b7d'),
  ('\x52cddbf8802c0cdec024bd2660b0abb7', 'orders.place', '', 'spent',
   '\x000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'SPENT', 3, 1, NULL, '2999-01-01 00:00:00+00',
   '2026-03-29 01:30:15.123456+00', NULL, '\x'),
  ('\x2e9c1b756ba2e951b93efc59bc063a70', 'orders.place', '', 'released',
   '\x000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'RELEASED', 4, 3, NULL, '2999-01-01 00:00:00+00',
   '2026-03-29 01:30:15.123456+00', '0af7651916cd43dd8448eb211c80319c', '\x'),
  ('\x6e22ad378aa6d95d43b86f1ba41ef5cf', 'orders.place', '', 'running',
   '\x000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'RUNNING', 5, 1, '2999-01-01 00:00:00+00', '2999-01-01 00:00:00+00',
   '2026-03-29 01:30:15.123456+00', NULL, NULL),
  ('\x77f5bd2ec9a3c8f66d4ed2ccc85ce7fd', 'orders.place', '', 'lapsed',
   '\x000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'RUNNING', 6, 1, '2026-03-29 01:30:45.123456+00', '2999-01-01 00:00:00+00',
   '2026-03-29 01:30:15.123456+00', NULL, NULL),
  ('\x44de6c5a78a7f788e2e39c16710cfa96', 'orders.place', '', 'held',
   '\x000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'HELD', 7, 1, '2026-03-29 01:30:45.123456+00', NULL,
   '2026-03-29 01:30:15.123456+00', NULL, NULL),
  ('\x8c175bb9632935b43b32ec812ca3cc6f', 'orders.place', '', 'expired',
   '\x000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'COMPLETED', 8, 1, NULL, '2026-03-29 01:30:45.123456+00',
   '2026-03-29 01:30:15.123456+00', NULL, NULL);
