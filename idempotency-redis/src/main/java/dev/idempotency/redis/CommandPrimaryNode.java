package dev.idempotency.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Function;
import java.util.function.Predicate;
import org.springframework.data.redis.connection.convert.Converters;

/** A primary that accepts {@code INFO}, {@code CONFIG} and {@code SCAN} as raw commands. */
record CommandPrimaryNode(NodeAddress address, Function<RedisCommand, List<Object>> executor)
    implements PrimaryNode {

  static PrimaryNode create(RedisTransport transport, NodeAddress address, Duration timeout) {
    return new CommandPrimaryNode(
        address,
        command ->
            transport
                .execute(address, List.of(command), new RedisDeadline(timeout))
                .getFirst()
                .getValuesOrThrow());
  }

  @Override
  public NodeAddress getAddress() {
    return address;
  }

  @Override
  public Properties readInfo(String section) {
    Object info = executor.apply(RedisCommand.ofText(RedisCommand.Type.INFO, section)).getFirst();
    return Converters.toProperties(new String((byte[]) info, UTF_8));
  }

  @Override
  public Properties readConfig(String parameter) {
    List<Object> reply =
        executor.apply(RedisCommand.ofText(RedisCommand.Type.CONFIG, "GET", parameter));
    // The reply is the name and the value, which Jedis returns as one entry under RESP3.
    Object last = reply.isEmpty() ? null : reply.getLast();
    Properties config = new Properties();
    if ((last instanceof Map.Entry<?, ?> entry ? entry.getValue() : last) instanceof byte[] value) {
      config.setProperty(parameter, new String(value, UTF_8));
    }
    return config;
  }

  @Override
  public void scanKeys(String pattern, Predicate<List<byte[]>> pageConsumer) {
    String count = Integer.toString(SCAN_COUNT);
    String cursor = "0";
    List<byte[]> keys;
    do {
      List<Object> page =
          executor.apply(
              RedisCommand.ofText(
                  RedisCommand.Type.SCAN, cursor, "MATCH", pattern, "COUNT", count));
      cursor = new String((byte[]) page.get(0), UTF_8);
      keys = ((List<?>) page.get(1)).stream().map(byte[].class::cast).toList();
    } while (pageConsumer.test(keys) && !cursor.equals("0"));
  }
}
