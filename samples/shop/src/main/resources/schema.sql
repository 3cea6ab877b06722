CREATE TABLE IF NOT EXISTS stock (
  sku VARCHAR(64) PRIMARY KEY,
  n   INT NOT NULL
);

CREATE TABLE IF NOT EXISTS orders (
  id         VARCHAR(255) PRIMARY KEY,
  sku        VARCHAR(64) NOT NULL,
  quantity   INT NOT NULL,
  status     VARCHAR(6) DEFAULT 'UNPAID' NOT NULL,
  payment_id VARCHAR(255),
  address    TEXT,
  version    INT DEFAULT 0 NOT NULL
);
