CREATE TABLE IF NOT EXISTS task_statistics (
  id            BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  task_id       BIGINT NOT NULL UNIQUE,
  total_count   BIGINT NOT NULL,
  success_count BIGINT NOT NULL,
  fail_count    BIGINT NOT NULL
);
