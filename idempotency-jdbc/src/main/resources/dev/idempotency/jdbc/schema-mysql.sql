-- MySQL and MariaDB. Times are UTC.
CREATE TABLE IF NOT EXISTS idempotency_record (
  id              BINARY(16)   NOT NULL,
  operation       VARCHAR(255) NOT NULL,
  scope           VARCHAR(255) NOT NULL,
  idempotency_key VARCHAR(255) NOT NULL,
  request_hash    BINARY(32)   NOT NULL,
  status          VARCHAR(9)   NOT NULL,
  owner_token     BIGINT       NOT NULL,
  attempt         INT          NOT NULL,
  lease_until     DATETIME(6),
  expires_at      DATETIME(6),
  created_at      DATETIME(6)  NOT NULL,
  trace_id        VARCHAR(64),
  outcome         LONGBLOB,
  collisions      BIGINT       NOT NULL DEFAULT 0,
  PRIMARY KEY (id),
  INDEX idempotency_record_expiry (expires_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
