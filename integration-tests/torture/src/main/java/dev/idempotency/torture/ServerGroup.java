package dev.idempotency.torture;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.MongoFailoverSet;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.core.MongoTemplate;

/** The running servers of a {@link StoreVariant}. */
final class ServerGroup implements AutoCloseable {

  final StoreVariant variant;
  final Ledger ledger;
  final Database database;

  /** The servers that store records. Only these are fault targets. */
  final List<Server> stores = new ArrayList<>();

  private final Server databaseServer;
  private final List<Server> redisNodes;
  private @Nullable MongoFailoverSet replicaSet;
  private @Nullable MongoClient mongoClient;

  ServerGroup(StoreVariant variant) {
    this.variant = variant;
    databaseServer =
        Server.start(
            variant.database,
            variant.database == ServerKind.POSTGRESQL
                ? "--timezone=Asia/Kathmandu"
                : "--default-time-zone=+05:45");
    database = databaseServer.createDatabase();
    ledger = variant == StoreVariant.MONGODB ? startReplicaSet() : JdbcLedger.createIn(database);
    if (variant.usesTable()) {
      stores.add(databaseServer);
    }
    redisNodes = startRedisNodes(variant);
    stores.addAll(redisNodes);
  }

  /** Returns application arguments, with each server's port taken from {@code portResolver}. */
  List<String> getApplicationArguments(ToIntFunction<Server> portResolver) {
    List<String> arguments = new ArrayList<>();
    arguments.add(
        "--spring.datasource.url=" + database.getJdbcUrl(portResolver.applyAsInt(databaseServer)));
    arguments.add("--spring.datasource.username=" + database.getUsername());
    if (variant.isReactive()) {
      Database proxied = database.withPort(portResolver.applyAsInt(databaseServer));
      arguments.add("--" + R2dbcWorkerConfiguration.URL + "=" + proxied.getR2dbcUrl());
    }
    if (replicaSet != null) {
      arguments.add(
          "--"
              + MongoWorkerConfiguration.URI
              + "="
              + replicaSet.getUri(MongoWorkerConfiguration.DATABASE));
    }
    if (redisNodes.isEmpty()) {
      arguments.add(
          "--spring.autoconfigure.exclude="
              + "org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration");
    } else if (variant == StoreVariant.REDIS_CLUSTER) {
      for (int index = 0; index < redisNodes.size(); index++) {
        Server node = redisNodes.get(index);
        arguments.add(
            "--spring.data.redis.cluster.nodes[%d]=%s:%d"
                .formatted(index, node.host(), node.port()));
        arguments.add(
            "--"
                + RedisProxyConfiguration.PROXY_PORT_PREFIX
                + node.port()
                + "="
                + portResolver.applyAsInt(node));
      }
    } else {
      Server redis = redisNodes.getFirst();
      arguments.add("--spring.data.redis.host=" + redis.host());
      arguments.add("--spring.data.redis.port=" + portResolver.applyAsInt(redis));
    }
    return arguments;
  }

  /** Restarts {@code server}, and waits until it accepts writes, which is when the fault ends. */
  void restart(Server server) {
    server.restart();
    if (variant == StoreVariant.REDIS_CLUSTER) {
      RedisClusterLauncher.awaitReady(server);
    }
    var _ = selectFaultTarget(server);
  }

  /** Returns {@code candidate}, or in a replica set the current primary. */
  Server selectFaultTarget(Server candidate) {
    return replicaSet == null ? candidate : replicaSet.awaitPrimary();
  }

  private Ledger startReplicaSet() {
    // The transaction of a killed worker keeps its locks for this long; by default for a minute.
    replicaSet = MongoFailoverSet.start("--setParameter=transactionLifetimeLimitSeconds=10");
    stores.addAll(replicaSet.getMembers());
    mongoClient = MongoClients.create(replicaSet.getUri(MongoWorkerConfiguration.DATABASE));
    return MongoLedger.createIn(new MongoTemplate(mongoClient, MongoWorkerConfiguration.DATABASE));
  }

  private static List<Server> startRedisNodes(StoreVariant variant) {
    return switch (variant) {
      case REDIS ->
          List.of(Server.start(ServerKind.REDIS, "--appendonly", "yes", "--appendfsync", "always"));
      case REDIS_CLUSTER -> RedisClusterLauncher.startNodes();
      // As a cache, Redis has no persistence, so each restart also flushes it.
      case LAYERED -> List.of(Server.start(ServerKind.REDIS, "--save", ""));
      default -> List.of();
    };
  }

  @Override
  public void close() {
    databaseServer.close();
    redisNodes.forEach(Server::close);
    if (mongoClient != null) {
      mongoClient.close();
    }
    if (replicaSet != null) {
      replicaSet.close();
    }
  }
}
