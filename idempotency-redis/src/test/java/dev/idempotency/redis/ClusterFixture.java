package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.getKey;

import dev.idempotency.spi.Claim;
import dev.idempotency.test.servers.RedisCluster;
import dev.idempotency.test.servers.Server;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.data.redis.connection.ClusterSlotHashUtil;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.MigrateParams;

/** A cluster with an administrative connection to each node. */
final class ClusterFixture {

  private static ClusterFixture shared;

  final List<Server> primaries;
  private final RedisFixture fixture;
  private final RedisCluster cluster;
  private final Map<Server, Jedis> admins = new HashMap<>();

  ClusterFixture(RedisFixture fixture, String... options) {
    this.fixture = fixture;
    this.cluster = fixture.closeAfterTest(RedisCluster.start(options));
    this.primaries = cluster.getPrimaries();
  }

  /** Returns this JVM's cluster, which has no replicas. A test must leave every slot served. */
  static synchronized ClusterFixture getShared() {
    if (shared == null) {
      shared = new ClusterFixture(new RedisFixture());
    }
    return shared;
  }

  List<Server> addReplicas() {
    return cluster.addReplicas();
  }

  Jedis getAdmin(Server node) {
    return admins.computeIfAbsent(node, fixture::getAdmin);
  }

  private String getNodeId(Server node) {
    return getAdmin(node).clusterMyId();
  }

  /** Returns {@code count} new claims whose keys {@code node} serves. */
  List<Claim> createClaimsOn(Server node, int count) {
    return Stream.generate(RedisFixture::createClaim)
        .filter(claim -> servesSlot(node, ClusterSlotHashUtil.calculateSlot(getKey(claim))))
        .limit(count)
        .toList();
  }

  /** Begins to migrate the slot of a hash tag to the next primary. */
  SlotMigration beginMigration(String tag) {
    int slot = ClusterSlotHashUtil.calculateSlot(tag);
    Server source = findPrimary(slot);
    Server target = primaries.get((primaries.indexOf(source) + 1) % 3);
    getAdmin(target).clusterSetSlotImporting(slot, getNodeId(source));
    getAdmin(source).clusterSetSlotMigrating(slot, getNodeId(target));
    return new SlotMigration(slot, source, target);
  }

  private Server findPrimary(int slot) {
    return primaries.stream().filter(node -> servesSlot(node, slot)).findFirst().orElseThrow();
  }

  private boolean servesSlot(Server node, int slot) {
    String ownLine =
        getAdmin(node)
            .clusterNodes()
            .lines()
            .filter(line -> line.contains("myself"))
            .findFirst()
            .orElseThrow();
    return Stream.of(ownLine.split(" "))
        .skip(8)
        .map(range -> range.split("-"))
        .anyMatch(bounds ->
            Integer.parseInt(bounds[0]) <= slot
                && slot <= Integer.parseInt(bounds[bounds.length - 1]));
  }

  /** A migrating slot. Closing migrates its remaining keys and assigns it to the target. */
  final class SlotMigration implements AutoCloseable {
    private final int slot;
    private final Server source;
    private final Server target;

    private SlotMigration(int slot, Server source, Server target) {
      this.slot = slot;
      this.source = source;
      this.target = target;
    }

    Server getTarget() {
      return target;
    }

    /** Migrates at most {@code maxCount} keys, and returns their number. */
    int migrateKeys(int maxCount) {
      String[] keys = getAdmin(source).clusterGetKeysInSlot(slot, maxCount).toArray(String[]::new);
      if (keys.length > 0) {
        getAdmin(source)
            .migrate(target.host(), target.port(), 0, 30_000, new MigrateParams(), keys);
      }
      return keys.length;
    }

    @Override
    public void close() {
      while (getAdmin(source).clusterCountKeysInSlot(slot) > 0) {
        migrateKeys(20);
      }
      Stream.concat(Stream.of(target, source), primaries.stream())
          .distinct()
          .forEach(node -> getAdmin(node).clusterSetSlotNode(slot, getNodeId(target)));
    }
  }
}
