package dev.idempotency.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.idempotency.redis.RedisStore;
import dev.idempotency.spi.RecordId;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;
import org.springframework.integration.metadata.ConcurrentMetadataStore;
import org.springframework.integration.redis.metadata.RedisMetadataStore;

/** The application on Redis, through Lettuce. */
final class RedisApplication extends ServerApplication {

  private static final int FILL_BATCH = 1_000;
  private static final RedisScript<Long> FILL =
      RedisScript.of(new ClassPathResource("fill.lua"), Long.class);

  private static final RedisScript<Long> SET_ALL =
      RedisScript.of(new ClassPathResource("set-all.lua"), Long.class);

  private final StringRedisTemplate template = getBean(StringRedisTemplate.class);
  private final RedisConnectionFactory factory = getBean(RedisConnectionFactory.class);
  private final Baseline baseline = new RedisBaseline(factory);
  private final ConcurrentMetadataStore metadataStore = new RedisMetadataStore(factory);

  RedisApplication(String host, int port, int database) {
    super(
        "redis",
        Map.of(
            "spring.data.redis.host", host,
            "spring.data.redis.port", port,
            "spring.data.redis.database", database));
    requireReplay("The baseline", baseline::place);
  }

  @Override
  Baseline getBaseline() {
    return baseline;
  }

  @Override
  ConcurrentMetadataStore getMetadataStore() {
    return metadataStore;
  }

  @Override
  void sendNoOpRequest() {
    ping(factory);
  }

  static void ping(RedisConnectionFactory factory) {
    try (RedisConnection connection = factory.getConnection()) {
      connection.ping();
    }
  }

  @Override
  void clear() {
    try (RedisConnection connection = factory.getConnection()) {
      connection.serverCommands().flushDb();
    }
  }

  @Override
  void fill(int records) {
    for (int first = 0; first < records; first += FILL_BATCH) {
      template.execute(FILL, List.of(), Integer.toString(first), Integer.toString(FILL_BATCH));
    }
  }

  /** The writes of a leased batch, with no hash and no check. */
  List<String> setTwice(List<Order> orders) {
    List<String> keys =
        orders.stream().map(order -> "floor:orders.consume-all::" + order.id()).toList();
    template.execute(SET_ALL, keys, "running");
    template.execute(SET_ALL, keys, "completed");
    return keys;
  }

  long getUsedMemory() {
    try (RedisConnection connection = factory.getConnection()) {
      Properties info = requireNonNull(connection.serverCommands().info("memory"));
      return Long.parseLong(info.getProperty("used_memory"));
    }
  }

  /** Returns the length of the result that was stored for a placed order. */
  int getStoredResultBytes(Order order) {
    try (RedisStore store = new RedisStore(factory, "idempotency:", Duration.ofSeconds(30))) {
      RecordId id = new RecordId(Orders.PLACE, "", order.id());
      return store.find(List.of(id)).getFirst().orElseThrow().outcome().length;
    }
  }
}
