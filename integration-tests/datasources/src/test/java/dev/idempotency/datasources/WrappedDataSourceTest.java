package dev.idempotency.datasources;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.datasources.DataSourceApplication.LeasedService;
import dev.idempotency.datasources.DataSourceApplication.TransactionalService;
import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** Applications whose DataSource is wrapped by the datasource-micrometer and p6spy starters. */
class WrappedDataSourceTest {

  private static final String ENABLE_MICROMETER = "--jdbc.datasource-proxy.enabled=true";
  private static final String ENABLE_P6SPY = "--decorator.datasource.enabled=true";
  private static final ThreadLocal<String> SCHEMA = ThreadLocal.withInitial(() -> "public");

  private final Database database = Server.getShared(ServerKind.POSTGRESQL).createDatabase();

  static class SchemaPerTenantConfiguration {
    @Bean
    DataSource dataSource(Environment environment) {
      HikariDataSource pool = new HikariDataSource();
      pool.setJdbcUrl(environment.getRequiredProperty("spring.datasource.url"));
      pool.setUsername(environment.getRequiredProperty("spring.datasource.username"));
      pool.setMinimumIdle(0);
      return new SchemaPerTenantDataSource(pool);
    }
  }

  static class SchemaPerTenantDataSource extends DelegatingDataSource implements AutoCloseable {
    private final HikariDataSource pool;

    SchemaPerTenantDataSource(HikariDataSource pool) {
      super(pool);
      this.pool = pool;
    }

    @Override
    public Connection getConnection() throws SQLException {
      Connection connection = super.getConnection();
      connection.setSchema(SCHEMA.get());
      return connection;
    }

    @Override
    public void close() {
      pool.close();
    }
  }

  @AfterEach
  void clearSchema() {
    SCHEMA.remove();
  }

  @Test
  void plainPoolBehindBothStartersSupportsBothModes() {
    try (ConfigurableApplicationContext context =
        DataSourceApplication.start(database, ENABLE_MICROMETER, ENABLE_P6SPY)) {
      LeasedService leased = context.getBean(LeasedService.class);
      TransactionalService transactional = context.getBean(TransactionalService.class);
      assertThat(context.getBean(DataSource.class).getClass()).isNotEqualTo(HikariDataSource.class);

      leased.execute("key", () -> "leased");
      transactional.execute("key", () -> "transactional");

      assertThat(leased.execute("key", DataSourceApplication::failIfCalled)).isEqualTo("leased");
      assertThat(transactional.execute("key", DataSourceApplication::failIfCalled))
          .isEqualTo("transactional");
    }
  }

  @Test
  void eachTenantBehindMicrometerHasItsOwnTransactionalRecord() {
    DataSource direct =
        new DriverManagerDataSource(database.getJdbcUrl(), database.getUsername(), "");
    for (String tenant : List.of("a", "b")) {
      new JdbcTemplate(direct).execute("CREATE SCHEMA " + tenant);
      JdbcStore.builder(direct)
          .tableName(tenant + ".idempotency_record")
          .createTable(true)
          .build()
          .close();
    }
    try (ConfigurableApplicationContext context =
        DataSourceApplication.createBuilder(
                database, SchemaPerTenantConfiguration.class, TransactionalService.class)
            .run(ENABLE_MICROMETER, "--idempotency.jdbc.routing=true")) {
      TransactionalService service = context.getBean(TransactionalService.class);
      JdbcTemplate jdbc = context.getBean(JdbcTemplate.class);
      assertThat(context.getBean(DataSource.class).getClass())
          .isNotEqualTo(SchemaPerTenantDataSource.class);

      for (String tenant : List.of("a", "b")) {
        SCHEMA.set(tenant);
        String result =
            service.execute(
                "key",
                () -> {
                  jdbc.execute("SET LOCAL search_path = public");
                  return tenant;
                });

        assertThat(result).isEqualTo(tenant);
        assertThat(service.execute("key", DataSourceApplication::failIfCalled)).isEqualTo(tenant);
      }
    }
  }

  @Test
  void leasedOperationOnTenantDataSourceBehindMicrometerIsRefused() {
    assertThatThrownBy(
            () -> {
              try (ConfigurableApplicationContext context =
                  DataSourceApplication.createBuilder(
                          database, SchemaPerTenantConfiguration.class, LeasedService.class)
                      .run(ENABLE_MICROMETER, "--logging.level.org.springframework.boot=OFF")) {
                context
                    .getBean(LeasedService.class)
                    .execute("key", DataSourceApplication::failIfCalled);
              }
            })
        .hasStackTraceContaining(IdempotencyConfigurationException.class.getName())
        .hasStackTraceContaining("idempotency.jdbc.routing");
  }
}
