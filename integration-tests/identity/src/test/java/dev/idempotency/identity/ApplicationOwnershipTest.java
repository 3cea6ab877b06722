package dev.idempotency.identity;

import static dev.idempotency.identity.TestApplication.assertConfigurationError;
import static dev.idempotency.identity.TestApplication.createDatabaseUrl;
import static dev.idempotency.identity.TestApplication.createUniqueId;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Idempotent;
import dev.idempotency.OnUncertain;
import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.redis.RedisStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

/** Applications that use one table or one Redis, and the other start-up checks of properties. */
class ApplicationOwnershipTest {

  private static final List<Class<?>> BEANS = List.of(OrderService.class);

  private final List<Class<?>> beans = new ArrayList<>(BEANS);
  private final String key = createUniqueId();
  private final String databaseUrl = createDatabaseUrl();

  @ParameterizedTest
  @CsvSource({
    "jdbc, idempotency.jdbc.table-name, idempotency_record",
    "redis, idempotency.redis.key-prefix, idempotency:"
  })
  void secondApplicationStartsOnlyIfSharingIsExplicit(
      String store, String property, String defaultValue) {
    String result = placeOrder(store, "");

    assertThat(placeOrder(store, "billing")).isEqualTo(result);
    assertThat(placeOrder(store, "billing")).isEqualTo(result);
    assertConfigurationError(
        () -> placeOrder(store, "shipping"), "'billing'", "'shipping'", property);
    assertConfigurationError(() -> placeOrder(store, ""), "'billing'", "not set", property);
    assertThat(placeOrder(store, "shipping", property + "=" + defaultValue)).isEqualTo(result);
  }

  @SpringBootConfiguration
  static class BillingApplication {}

  @SpringBootConfiguration
  static class ShippingApplication {}

  @ParameterizedTest
  @ValueSource(strings = {"jdbc", "redis"})
  void mainClassIdentifiesApplicationWithoutName(String store) {
    String database = "spring.data.redis.database=2";
    beans.add(BillingApplication.class);
    assertThat(placeOrder(store, "", database)).isEqualTo(placeOrder(store, "", database));

    beans.set(beans.size() - 1, ShippingApplication.class);

    assertConfigurationError(
        () -> placeOrder(store, "", database),
        BillingApplication.class.getName(),
        ShippingApplication.class.getName());
  }

  static class JdbcStoreConfiguration {
    @Bean
    JdbcStore customStore(DataSource dataSource) {
      return JdbcStore.builder(dataSource).tableName("custom_record").createTable(true).build();
    }
  }

  static class RedisStoreConfiguration {
    @Bean
    RedisStore customStore(RedisConnectionFactory connectionFactory) {
      return new RedisStore(connectionFactory, "custom:", Duration.ofSeconds(30));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "jdbc, idempotency.jdbc.table-name, custom_record",
    "redis, idempotency.redis.key-prefix, custom:"
  })
  void storeBeanOfApplicationHasOwner(String store, String property, String value) {
    beans.add(store.equals("jdbc") ? JdbcStoreConfiguration.class : RedisStoreConfiguration.class);
    String result = placeOrder(store, "billing");

    assertConfigurationError(
        () -> placeOrder(store, "shipping", property + "=other"), "'billing'", property, value);
    assertThat(placeOrder(store, "shipping", property + "=" + value)).isEqualTo(result);
  }

  @Test
  void cachedRecordsDoNotCrossApplications() {
    try (TestApplication billing =
            TestApplication.start("layered", BEANS, "spring.application.name=billing");
        TestApplication shipping =
            TestApplication.start("layered", BEANS, "spring.application.name=shipping")) {
      OrderService orders = billing.getBean(OrderService.class);
      String result = orders.placeOrder(key);
      await()
          .atMost(Duration.ofSeconds(30))
          .until(() ->
              orders.placeOrder(key).equals(result)
                  && !billing.getBean(StringRedisTemplate.class).keys("*%copy:*" + key).isEmpty());

      assertThat(shipping.getBean(OrderService.class).placeOrder(key)).isNotEqualTo(result);
    }
  }

  static class MailService {
    @Idempotent(key = "#key", onUncertain = OnUncertain.HOLD)
    public void sendMail(String key) {}
  }

  @Test
  void holdOnRedisWithoutAppendOnlyFileRequiresAllowDataLoss() {
    List<Class<?>> services = List.of(MailService.class);

    assertConfigurationError(
        () -> TestApplication.start("redis", services).close(), "allow-data-loss");
    TestApplication.start("redis", services, "idempotency.redis.allow-data-loss=true").close();
  }

  @Test
  void routingRedisIsRejected() {
    assertConfigurationError(
        () -> TestApplication.start("redis", BEANS, "idempotency.redis.routing=true").close(),
        "idempotency.redis.routing");
  }

  private String placeOrder(String store, String applicationName, String... moreProperties) {
    List<String> properties = new ArrayList<>();
    properties.add("spring.application.name=" + applicationName);
    properties.add("spring.datasource.url=" + databaseUrl);
    // The other tests use database 0, and their applications have no name.
    properties.add("spring.data.redis.database=1");
    properties.addAll(List.of(moreProperties));
    try (TestApplication application =
        TestApplication.start(store, beans, properties.toArray(String[]::new))) {
      return application.getBean(OrderService.class).placeOrder(key);
    }
  }
}
