-- The table and rows of version 0.1. Every later version must read them. Do not edit.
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

INSERT INTO idempotency_record
  (id, operation, scope, idempotency_key, request_hash, status, owner_token, attempt,
   lease_until, expires_at, created_at, trace_id, outcome)
VALUES
  (X'd3c87b703f7297c262a29155b70183e5', 'orders.place', 'tenant:7', 'Zoë''s 😀 ',
   X'000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'COMPLETED', -9223372036854775808, 1, NULL, '2999-01-01 00:00:00+00',
   '2026-03-29 01:30:15.123456+00', '0af7651916cd43dd8448eb211c80319c', X'0100ff275c80'),
  (X'd76f845463caa62e390b0d4a8861c695', 'orders.place', '', 'failed',
   X'000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'FAILED', 9223372036854775807, 2, NULL, NULL,
   '2026-03-29 01:30:15.123456+00', NULL, X'017b7d'),
  (X'52cddbf8802c0cdec024bd2660b0abb7', 'orders.place', '', 'spent',
   X'000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'SPENT', 3, 1, NULL, '2999-01-01 00:00:00+00',
   '2026-03-29 01:30:15.123456+00', NULL, X''),
  (X'2e9c1b756ba2e951b93efc59bc063a70', 'orders.place', '', 'released',
   X'000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'RELEASED', 4, 3, NULL, '2999-01-01 00:00:00+00',
   '2026-03-29 01:30:15.123456+00', '0af7651916cd43dd8448eb211c80319c', X''),
  (X'6e22ad378aa6d95d43b86f1ba41ef5cf', 'orders.place', '', 'running',
   X'000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'RUNNING', 5, 1, '2999-01-01 00:00:00+00', '2999-01-01 00:00:00+00',
   '2026-03-29 01:30:15.123456+00', NULL, NULL),
  (X'77f5bd2ec9a3c8f66d4ed2ccc85ce7fd', 'orders.place', '', 'lapsed',
   X'000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'RUNNING', 6, 1, '2026-03-29 01:30:45.123456+00', '2999-01-01 00:00:00+00',
   '2026-03-29 01:30:15.123456+00', NULL, NULL),
  (X'44de6c5a78a7f788e2e39c16710cfa96', 'orders.place', '', 'held',
   X'000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'HELD', 7, 1, '2026-03-29 01:30:45.123456+00', NULL,
   '2026-03-29 01:30:15.123456+00', NULL, NULL),
  (X'8c175bb9632935b43b32ec812ca3cc6f', 'orders.place', '', 'expired',
   X'000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff',
   'COMPLETED', 8, 1, NULL, '2026-03-29 01:30:45.123456+00',
   '2026-03-29 01:30:15.123456+00', NULL, NULL);
