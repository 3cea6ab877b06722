package dev.idempotency.benchmarks;

import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.core.ValueOperations;
import org.springframework.data.redis.serializer.RedisSerializer;

/** GET, SET NX, SET, on Spring Boot's shared Lettuce connection. */
final class RedisBaseline extends Baseline {

  private static final String PREFIX = "baseline:orders.place:";

  private final ValueOperations<String, byte[]> redis;

  RedisBaseline(RedisConnectionFactory factory) {
    RedisTemplate<String, byte[]> template = new RedisTemplate<>();
    template.setConnectionFactory(factory);
    template.setKeySerializer(RedisSerializer.string());
    template.setValueSerializer(RedisSerializer.byteArray());
    template.afterPropertiesSet();
    this.redis = template.opsForValue();
  }

  @Override
  @Nullable Entry read(String key) {
    byte[] value = redis.get(PREFIX + key);
    return value == null ? null : JSON.readValue(value, Entry.class);
  }

  @Override
  boolean claim(String key, byte[] requestHash) {
    byte[] value = JSON.writeValueAsBytes(new Entry(toHex(requestHash), null));
    return Boolean.TRUE.equals(redis.setIfAbsent(PREFIX + key, value, TTL));
  }

  @Override
  void write(String key, byte[] requestHash, Receipt result) {
    redis.set(PREFIX + key, JSON.writeValueAsBytes(new Entry(toHex(requestHash), result)), TTL);
  }
}
