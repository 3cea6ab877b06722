package dev.idempotency.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.idempotency.Idempotent;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.ServerKind;
import io.r2dbc.pool.ConnectionPool;
import io.r2dbc.pool.ConnectionPoolConfiguration;
import io.r2dbc.spi.ConnectionFactories;
import io.r2dbc.spi.ConnectionFactory;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;

/** The application on R2DBC, through a pool of 10. A benchmark thread blocks once per call. */
final class R2dbcApplication extends DriverApplication {

  private final ReactiveStock stock = getBean(ReactiveStock.class);
  private final R2dbcBaseline baseline = new R2dbcBaseline(getBean(DatabaseClient.class));

  /** Only creates and clears the tables. */
  private final JdbcTemplate jdbc;

  R2dbcApplication(Database database) {
    super(
        "r2dbc",
        Map.of(
            "benchmark.url",
            database.getR2dbcUrl(),
            "idempotency.r2dbc.initialize-schema",
            "always"),
        Beans.class,
        ReactiveStock.class);
    jdbc =
        new JdbcTemplate(
            new DriverManagerDataSource(
                database.getJdbcUrl(), database.getUsername(), database.getPassword()));
    JdbcApplication.createTables(jdbc, database.kind() == ServerKind.POSTGRESQL);
    requireReplay(
        "The annotation in a transaction", order -> requireNonNull(stock.take(order).block()));
  }

  @Override
  Receipt place(Order order, Guard guard) {
    Mono<Receipt> call =
        switch (guard) {
          case LIBRARY -> stock.place(order);
          case NONE -> Mono.fromSupplier(() -> Receipt.of(order));
          case BASELINE -> baseline.place(order);
          case LOWER_BOUND -> baseline.writeTwice(order);
        };
    return requireNonNull(call.block());
  }

  @Override
  void take(Order order, Guard guard, boolean keepResult) {
    Mono<?> call =
        switch (guard) {
          case LIBRARY -> keepResult ? stock.take(order) : stock.consume(order);
          case NONE -> stock.takeWithGuard(work -> work, order);
          case BASELINE ->
              stock.takeWithGuard(work -> baseline.guard(order, work, keepResult), order);
          case LOWER_BOUND ->
              stock.takeWithGuard(work -> baseline.guardMinimally(order, work, keepResult), order);
        };
    call.block();
  }

  @Override
  void clear() {
    JdbcApplication.clearTables(jdbc);
  }

  static class Beans {

    @Bean
    ConnectionPool connectionFactory(@Value("${benchmark.url}") String url) {
      return new ConnectionPool(
          ConnectionPoolConfiguration.builder(ConnectionFactories.get(url)).maxSize(10).build());
    }

    @Bean
    R2dbcTransactionManager transactionManager(ConnectionFactory factory) {
      return new R2dbcTransactionManager(factory);
    }

    @Bean
    DatabaseClient databaseClient(ConnectionFactory factory) {
      return DatabaseClient.create(factory);
    }
  }

  /** The methods of {@link Orders} and {@link Stock}, as reactive ones. */
  static class ReactiveStock {

    private final DatabaseClient database;

    ReactiveStock(DatabaseClient database) {
      this.database = database;
    }

    @Idempotent(name = "orders.place-reactively", key = "#order.id")
    public Mono<Receipt> place(Order order) {
      return Mono.fromSupplier(() -> Receipt.of(order));
    }

    @Idempotent(name = "stock.take", key = "#order.id")
    @Transactional
    public Mono<Receipt> take(Order order) {
      return update(order);
    }

    @Idempotent(name = "stock.consume", key = "#order.id")
    @Transactional
    public Mono<Void> consume(Order order) {
      return update(order).then();
    }

    @Transactional
    public Mono<Receipt> takeWithGuard(UnaryOperator<Mono<Receipt>> guard, Order order) {
      return guard.apply(update(order));
    }

    private Mono<Receipt> update(Order order) {
      return database
          .sql("UPDATE stock SET n = n - 1 WHERE sku = :sku")
          .bind("sku", order.lines().getFirst().sku())
          .then()
          .then(Mono.fromSupplier(() -> Receipt.of(order)));
    }
  }
}
