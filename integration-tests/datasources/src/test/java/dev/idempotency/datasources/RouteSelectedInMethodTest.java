package dev.idempotency.datasources;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.IdempotencyContext;
import dev.idempotency.Idempotent;
import dev.idempotency.Mode;
import dev.idempotency.NotHashed;
import dev.idempotency.datasources.DataSourceApplication.TransactionalService;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Supplier;
import javax.sql.DataSource;
import net.ttddyy.dsproxy.support.ProxyDataSourceBuilder;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.transaction.support.TransactionTemplate;

/** The claim connects a lazy transaction, so a route that is selected later must not be ignored. */
class RouteSelectedInMethodTest {

  private static final ThreadLocal<String> ROUTE = new ThreadLocal<>();
  private static final Database FIRST = Server.getShared(ServerKind.POSTGRESQL).createDatabase();
  private static final Database SECOND = Server.getShared(ServerKind.POSTGRESQL).createDatabase();

  private static ConfigurableApplicationContext context;
  private static TransactionalService service;
  private static JdbcTemplate jdbc;

  private final String key = UUID.randomUUID().toString();

  static class TransactionalModeService {
    @Idempotent(key = "#key", mode = Mode.TRANSACTIONAL)
    public String execute(String key, @NotHashed Supplier<String> body) {
      return body.get();
    }
  }

  static class TenantScopedService {
    @Idempotent(key = "#key", scope = "#tenant", mode = Mode.TRANSACTIONAL)
    public String deriveKey(String tenant, String key) {
      return IdempotencyContext.current().deriveKey("charge");
    }
  }

  @BeforeAll
  static void start() {
    DataSource router =
        Routers.createRouter(
            Routers.createUnpooled(FIRST),
            Map.of("second", Routers.createUnpooled(SECOND)),
            ROUTE::get);
    context =
        Routers.start(
            FIRST,
            ProxyDataSourceBuilder.create(new LazyConnectionDataSourceProxy(router)).build(),
            TransactionalService.class,
            TransactionalModeService.class,
            TenantScopedService.class);
    service = context.getBean(TransactionalService.class);
    jdbc = context.getBean(JdbcTemplate.class);
    for (Database database : List.of(FIRST, SECOND)) {
      Routers.createJdbcTemplate(database).execute("CREATE TABLE effect (name VARCHAR(40))");
    }
  }

  @AfterAll
  static void stop() {
    context.close();
  }

  @AfterEach
  void clearRoute() {
    ROUTE.remove();
  }

  @Test
  void routeSelectedInTheMethodIsRefused() {
    assertRefused(() -> service.execute(key, () -> insertEffect("second")));

    context.getBean(TransactionTemplate.class).execute(_ -> insertEffect("second"));
    assertThat(Routers.queryEffects(SECOND)).as("effects of the unguarded call").contains(key);
  }

  @Test
  void unpreparedStatementIsRefused() {
    assertRefused(() ->
        service.execute(
            key,
            () -> {
              ROUTE.set("second");
              return "rows=" + jdbc.update("INSERT INTO effect VALUES ('" + key + "')");
            }));
  }

  @Test
  void transactionDoesNotCommitIfTheMethodCatchesTheRefusal() {
    assertRefused(() ->
        service.execute(key, () -> String.valueOf(catchThrowable(() -> insertEffect("second")))));
  }

  @Test
  void routeThatTheCallerSelectsAfterTheCallIsRefused() {
    assertRefused(() ->
        context
            .getBean(TransactionTemplate.class)
            .execute(_ -> service.execute(key, () -> "no statement") + insertEffect("second")));
  }

  @Test
  void secondRouteInTransactionOpenedByTheGuardIsRefused() {
    assertRefused(() ->
        context
            .getBean(TransactionalModeService.class)
            .execute(key, () -> insertEffect(null) + insertEffect("second")));
  }

  @Test
  void routeSelectedBeforeTheCallIsUsed() {
    ROUTE.set("second");

    service.execute(key, () -> insertEffect("second"));

    assertThat(Routers.queryEffects(SECOND)).containsOnlyOnce(key);
    assertThat(Routers.queryRecordKeys(SECOND)).containsOnlyOnce(key);
  }

  @Test
  void routeSelectedAfterTheFirstStatementIsIgnoredAsWithoutTheGuard() {
    Supplier<String> body = () -> insertEffect(null) + insertEffect("second");

    context.getBean(TransactionTemplate.class).execute(_ -> body.get());
    service.execute(key, body);

    assertThat(Routers.queryEffects(FIRST)).filteredOn(key::equals).hasSize(4);
  }

  @Test
  void derivedKeyRequiresScopeIfRoutesHaveSeparateRecords() {
    assertThatThrownBy(
            () -> service.execute(key, () -> IdempotencyContext.current().deriveKey("charge")))
        .isInstanceOf(IdempotencyConfigurationException.class)
        .hasMessageContainingAll("would derive the same key", "TenantResolver");

    TenantScopedService scoped = context.getBean(TenantScopedService.class);
    String firstKey = scoped.deriveKey("first", key);
    ROUTE.set("second");
    assertThat(scoped.deriveKey("second", key)).isNotEqualTo(firstKey);
  }

  private String insertEffect(String route) {
    ROUTE.set(route);
    try {
      return "rows=" + jdbc.update("INSERT INTO effect VALUES (?)", key);
    } finally {
      ROUTE.remove();
    }
  }

  private void assertRefused(Runnable call) {
    assertThatThrownBy(call::run).hasMessageContainingAll("another route", "mode=LEASED");
    for (Database database : List.of(FIRST, SECOND)) {
      assertThat(Routers.queryEffects(database)).doesNotContain(key);
      assertThat(Routers.queryRecordKeys(database)).doesNotContain(key);
    }
  }
}
