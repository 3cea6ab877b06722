package com.example.dialect;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.test.JdbcDialectContract;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;

class HsqldbDialectTest extends JdbcDialectContract<JdbcStore> {

  @Override
  protected DataSource createDataSource() {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl("jdbc:hsqldb:mem:contract;hsqldb.tx=mvcc");
    return pool;
  }

  @Override
  protected JdbcStore createStore(DataSource dataSource, String tableName) {
    return JdbcStore.builder(dataSource)
        .dialects(List.of(new HsqldbDialect()))
        .tableName(tableName)
        .createTable(true)
        .timeout(Duration.ofSeconds(60))
        .build();
  }

  @Override
  protected void purge(JdbcStore store) {
    store.purge();
  }
}
