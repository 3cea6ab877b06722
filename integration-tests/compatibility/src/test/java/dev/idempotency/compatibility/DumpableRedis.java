package dev.idempotency.compatibility;

import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.codec.RedisCodec;
import io.lettuce.core.codec.StringCodec;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The Redis store. A dump has one line per key: the key, its PTTL, and the value in hexadecimal.
 */
final class DumpableRedis implements DumpableStore {

  private final Server server =
      Server.start(ServerKind.REDIS, "--appendonly", "yes", "--appendfsync", "always");
  private final RedisClient client =
      RedisClient.create(RedisURI.create(server.host(), server.port()));
  private final RedisCommands<String, byte[]> commands =
      client.connect(RedisCodec.of(StringCodec.UTF8, ByteArrayCodec.INSTANCE)).sync();

  @Override
  public String getFileName() {
    return "redis.tsv";
  }

  @Override
  public List<String> getProperties() {
    return List.of(
        "idempotency.store=redis",
        "spring.data.redis.host=" + server.host(),
        "spring.data.redis.port=" + server.port());
  }

  @Override
  public String dump() {
    return commands.keys("*").stream()
        .sorted()
        .map(key ->
            key
                + "\t"
                + commands.pttl(key)
                + "\t"
                + HexFormat.of().formatHex(commands.get(key))
                + "\n")
        .collect(Collectors.joining());
  }

  @Override
  public void load(String dump) {
    for (String line : dump.lines().toList()) {
      String[] fields = line.split("\t", 3);
      commands.set(fields[0], HexFormat.of().parseHex(fields[2]));
      // A held record has no expiry.
      if (Long.parseLong(fields[1]) > 0) {
        commands.expire(fields[0], Duration.ofDays(1));
      }
    }
  }

  @Override
  public void close() {
    client.shutdown();
    server.close();
  }
}
