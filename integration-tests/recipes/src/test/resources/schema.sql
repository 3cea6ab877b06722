CREATE TABLE orders (id VARCHAR(36), customer VARCHAR(40), product VARCHAR(40));
CREATE TABLE payments (merchant VARCHAR(40), id VARCHAR(40), amount BIGINT CHECK (amount > 0));
