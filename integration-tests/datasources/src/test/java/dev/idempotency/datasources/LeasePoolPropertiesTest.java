package dev.idempotency.datasources;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.datasources.DataSourceApplication.LeasedService;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import io.micrometer.core.instrument.MeterRegistry;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;

class LeasePoolPropertiesTest {

  private static final String ASYNCHRONOUS_COMMIT =
      "--spring.datasource.hikari.connection-init-sql=SET synchronous_commit = off";

  private final Database database = Server.getShared(ServerKind.POSTGRESQL).createDatabase();

  @Test
  void holdWithAsynchronousCommitFailsAtStartUp() {
    assertThatThrownBy(() ->
            DataSourceApplication.start(
                    database, ASYNCHRONOUS_COMMIT, "--logging.level.org.springframework.boot=OFF")
                .close())
        .hasStackTraceContaining("idempotency.jdbc.allow-data-loss");
  }

  @Test
  void propertiesAndMeterRegistryAreAppliedToTheStore() {
    try (ConfigurableApplicationContext context =
        DataSourceApplication.start(
            database,
            ASYNCHRONOUS_COMMIT,
            "--idempotency.jdbc.allow-data-loss=true",
            "--idempotency.jdbc.lease-pool-size=5")) {
      assertThat(context.getBean(LeasedService.class).executeWithHold("key", () -> "result"))
          .isEqualTo("result");
      assertThat(
              context
                  .getBean(MeterRegistry.class)
                  .get("hikaricp.connections.max")
                  .tag("pool", "idempotency-lease")
                  .gauge()
                  .value())
          .isEqualTo(4);
    }
  }
}
