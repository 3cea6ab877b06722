package dev.idempotency.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.stream.Stream;
import org.awaitility.core.ConditionFactory;
import org.springframework.boot.Banner;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/**
 * An application with one listener and a dedicated topic or queue. All instances share one
 * database.
 */
abstract class ListenerApplication implements AutoCloseable {

  /** The timeout of a process start or a load test on a starved CPU. */
  static final Duration LONG_TIMEOUT = Duration.ofMinutes(4);

  private static final Database DATABASE = Server.getShared(ServerKind.POSTGRESQL).createDatabase();
  private static final JdbcTemplate JDBC =
      new JdbcTemplate(
          new SingleConnectionDataSource(
              DATABASE.getJdbcUrl(), DATABASE.getUsername(), DATABASE.getPassword(), true));

  static {
    JDBC.execute("CREATE TABLE effect (body TEXT)");
    // Applications start concurrently, and each would reinitialize the logging system.
    System.setProperty("org.springframework.boot.logging.LoggingSystem", "none");
  }

  final String channel = "c" + UUID.randomUUID();

  /** Additional headers of the messages that are sent until the next reset. */
  final Map<String, String> headers = new HashMap<>();

  /** The X-Tenant-Id header of each of the next messages. */
  final Queue<String> tenantIds = new ArrayDeque<>();

  ConfigurableApplicationContext context;
  ScriptedMessageHandler handler;

  /** The proxy between the application and its store. */
  FaultProxy storeProxy;

  @EnableAutoConfiguration
  static class RootConfiguration {

    @Bean
    ScriptedMessageHandler handler(JdbcTemplate jdbc) {
      return new ScriptedMessageHandler(jdbc);
    }
  }

  final void start(List<Class<?>> sources, List<String> properties) {
    boolean redis = properties.contains("idempotency.store=redis");
    storeProxy =
        FaultProxy.start(Server.getShared(redis ? ServerKind.REDIS : ServerKind.POSTGRESQL));
    if (redis) {
      // Under load, class loading in the client can exceed the store timeout.
      try (RedisClient client =
          RedisClient.create(RedisURI.create(storeProxy.host(), storeProxy.port()))) {
        client.connect().sync().ping();
      }
    }
    context =
        new SpringApplicationBuilder(RootConfiguration.class)
            .sources(sources.toArray(Class<?>[]::new))
            .bannerMode(Banner.Mode.OFF)
            .properties(
                "channel=" + channel,
                "spring.datasource.url="
                    + (redis ? DATABASE.getJdbcUrl() : DATABASE.getJdbcUrl(storeProxy.port())),
                "spring.datasource.username=" + DATABASE.getUsername(),
                "spring.datasource.hikari.maximum-pool-size=2",
                "spring.datasource.hikari.connection-timeout=1000",
                "spring.data.redis.host=" + storeProxy.host(),
                "spring.data.redis.port=" + storeProxy.port(),
                "spring.data.redis.repositories.enabled=false",
                "idempotency.store=jdbc",
                "idempotency.max-wait=0s",
                "idempotency.jdbc.initialize-schema=always")
            .properties(properties.toArray(String[]::new))
            .run();
    handler = context.getBean(ScriptedMessageHandler.class);
  }

  /** Sends the messages so that they are delivered in one batch. */
  abstract void send(String... bodies);

  /** Returns the additional headers of the next message. */
  final Map<String, String> createHeaders() {
    Map<String, String> messageHeaders = new HashMap<>(headers);
    if (!tenantIds.isEmpty()) {
      messageHeaders.put("X-Tenant-Id", tenantIds.remove());
    }
    return messageHeaders;
  }

  /** Returns the number of sent messages that the broker would redeliver. */
  abstract long countUnacknowledged();

  /** Returns the bodies that were dead-lettered since the last reset. */
  List<String> getDeadLetters() {
    return handler.deadLetters;
  }

  void reset() {
    headers.clear();
    handler.reset();
    storeProxy.acceptConnections();
  }

  final void awaitAcknowledged() {
    awaitCondition().until(() -> countUnacknowledged() == 0);
  }

  final void awaitDeliveries(String body, int count) {
    awaitCondition().until(() -> Collections.frequency(handler.deliveries, body) >= count);
  }

  final void awaitSingleEffects(String... bodies) {
    awaitCondition().until(() -> Stream.of(bodies).allMatch(body -> countEffects(body) > 0));
    awaitAcknowledged();
    assertThat(bodies).allSatisfy(body -> assertThat(countEffects(body)).as(body).isOne());
  }

  static synchronized int countEffects(String body) {
    return JDBC.queryForObject("SELECT COUNT(*) FROM effect WHERE body = ?", Integer.class, body);
  }

  static String createMessageBody() {
    return UUID.randomUUID() + ":10";
  }

  static ConditionFactory awaitCondition() {
    return await()
        .dontCatchUncaughtExceptions()
        .pollInSameThread()
        .pollInterval(Duration.ofMillis(25))
        .atMost(Duration.ofSeconds(40));
  }

  @Override
  public void close() {
    context.close();
    storeProxy.close();
  }
}
