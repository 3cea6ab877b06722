package dev.idempotency.torture;

import static java.util.Objects.requireNonNull;

import io.r2dbc.pool.ConnectionPool;
import io.r2dbc.pool.ConnectionPoolConfiguration;
import io.r2dbc.spi.ConnectionFactories;
import io.r2dbc.spi.ConnectionFactory;
import io.r2dbc.spi.Result;
import java.time.Duration;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.r2dbc.core.DatabaseClient;
import reactor.core.publisher.Flux;

/** Has a worker's ledger and transactions on R2DBC. Such a worker has no DataSource. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnProperty(R2dbcWorkerConfiguration.URL)
final class R2dbcWorkerConfiguration {

  static final String URL = "torture.r2dbc-url";

  private R2dbcWorkerConfiguration() {}

  /** Has the size, the timeout and the session's time zone of the other workers' JDBC pool. */
  @Bean
  static ConnectionPool connectionFactory(
      @Value("${" + URL + "}") String url,
      @Value("${spring.datasource.hikari.maximum-pool-size}") int maxSize,
      @Value("${spring.datasource.hikari.connection-timeout}") long timeoutMillis,
      @Value("${spring.datasource.hikari.connection-init-sql}") String initSql) {
    return new ConnectionPool(
        ConnectionPoolConfiguration.builder(ConnectionFactories.get(url))
            .initialSize(1)
            .maxSize(maxSize)
            .maxAcquireTime(Duration.ofMillis(timeoutMillis))
            .postAllocate(connection ->
                Flux.from(connection.createStatement(initSql).execute())
                    .flatMap(Result::getRowsUpdated)
                    .then())
            .build());
  }

  @Bean
  static R2dbcTransactionManager transactionManager(ConnectionFactory factory) {
    return new R2dbcTransactionManager(factory);
  }

  @Bean
  static ReactiveTransferService transferService(ConnectionFactory factory) {
    return new ReactiveTransferService(DatabaseClient.create(factory));
  }

  @Bean
  static TransferExecutor transferExecutor(ReactiveTransferService service) {
    return command -> {
      Transfer transfer = command.transfer();
      return requireNonNull(
          (switch (transfer.guarantee()) {
                case TRANSACTIONAL -> service.transferTransactionally(transfer, command);
                case HOLD -> service.transferWithHold(transfer, command);
                case RETRY -> service.transferWithRetry(transfer, command);
                case RETRY_IN_TRANSACTION ->
                    service.transferWithRetryInTransaction(transfer, command);
              })
              .block());
    };
  }
}
