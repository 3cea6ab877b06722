package dev.idempotency.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import redis.clients.jedis.Jedis;

/** Opens the resources of a test, and closes them afterwards in reverse order. */
final class RedisFixture implements AfterEachCallback {

  static final String KEY_PREFIX = "idempotency:";
  static final Duration LONG_TIMEOUT = Duration.ofSeconds(30);
  static final Duration LONG_TTL = Duration.ofMinutes(10);
  static final byte[] RESULT = "result".getBytes(UTF_8);

  private final Deque<AutoCloseable> resources = new ArrayDeque<>();

  Server startServer(ServerKind kind, String... options) {
    return closeAfterTest(Server.start(kind, options));
  }

  FaultProxy startProxy() {
    return closeAfterTest(FaultProxy.start(Server.getShared(ServerKind.REDIS)));
  }

  /** Opens a connection for inspecting and configuring the server. */
  Jedis getAdmin(Server server) {
    return closeAfterTest(new Jedis(server.host(), server.port(), (int) LONG_TIMEOUT.toMillis()));
  }

  RedisConnectionFactory destroyAfterTest(RedisConnectionFactory factory) {
    resources.push(((DisposableBean) factory)::destroy);
    return factory;
  }

  RedisStore createStore(ClientKind client, Server server) {
    return createStore(
        destroyAfterTest(client.createFactory(server.host(), server.port())), LONG_TIMEOUT);
  }

  RedisStore createStore(ClientKind client, FaultProxy proxy, Duration timeout) {
    return createStore(destroyAfterTest(client.createFactory(proxy.host(), proxy.port())), timeout);
  }

  RedisStore createStore(RedisConnectionFactory factory, Duration timeout) {
    return createStore(factory, timeout, 0);
  }

  RedisStore createStore(RedisConnectionFactory factory, Duration timeout, int minReplicas) {
    return closeAfterTest(new RedisStore(factory, KEY_PREFIX, timeout, minReplicas));
  }

  /** Opens a store on this JVM's shared cluster. */
  RedisStore createClusterStore(ClientKind client, Duration timeout) {
    return createStore(
        destroyAfterTest(
            client.createClusterFactory(ClusterFixture.getShared().primaries.getFirst())),
        timeout);
  }

  /** Starts a server that synchronizes a new replica without delay. */
  Server startPrimary(ServerKind kind, String... options) {
    return startServer(
        kind,
        Stream.concat(Stream.of("--repl-diskless-sync", "no"), Stream.of(options))
            .toArray(String[]::new));
  }

  Server startReplica(Server primary) {
    return startPrimary(
        primary.kind(), "--replicaof", primary.host(), Integer.toString(primary.port()));
  }

  static void awaitReplicas(Jedis primary, int count) {
    waitUntil(() -> assertThat(primary.info().split("state=online", -1)).hasSize(count + 1));
  }

  /** Repeats {@code assertion} until it passes. */
  static void waitUntil(ThrowingRunnable assertion) {
    await()
        .atMost(LONG_TIMEOUT.multipliedBy(2))
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(50))
        .ignoreExceptions()
        .untilAsserted(assertion);
  }

  <T extends AutoCloseable> T closeAfterTest(T resource) {
    resources.push(resource);
    return resource;
  }

  void close() throws Exception {
    while (!resources.isEmpty()) {
      resources.pop().close();
    }
  }

  @Override
  public void afterEach(ExtensionContext context) throws Exception {
    close();
  }

  static long getInfoValue(Jedis admin, String name) {
    return admin
        .info()
        .lines()
        .filter(line -> line.startsWith(name + ":"))
        .mapToLong(line -> Long.parseLong(line.substring(name.length() + 1)))
        .findFirst()
        .orElseThrow();
  }

  /** Returns the number of calls of {@code command}, including those from scripts. */
  static long getCallCount(Jedis admin, String command) {
    Matcher calls =
        Pattern.compile("cmdstat_" + command + ":calls=(\\d+)").matcher(admin.info("commandstats"));
    return calls.find() ? Long.parseLong(calls.group(1)) : 0;
  }

  static long getServerMillis(Jedis admin) {
    List<String> time = admin.time();
    return Long.parseLong(time.get(0)) * 1000 + Long.parseLong(time.get(1)) / 1000;
  }

  /** Repeats {@code call} until it runs no claim script, which needs a recent clock sample. */
  static Claim runWithNativeClaim(Jedis admin, Supplier<Claim> call) {
    AtomicReference<Claim> claim = new AtomicReference<>();
    waitUntil(() -> {
      long timeCalls = getCallCount(admin, "time");
      claim.set(call.get());
      assertThat(getCallCount(admin, "time")).isEqualTo(timeCalls);
    });
    return claim.get();
  }

  static Claim withLease(Claim claim, RecordStatus status, Duration lease) {
    return new Claim(
        claim.id(),
        claim.requestHash(),
        claim.owner(),
        status,
        lease,
        claim.ttl(),
        claim.traceId());
  }

  static StoredRecord findRecord(RedisStore store, Claim claim) {
    return store.find(List.of(claim.id())).getFirst().orElseThrow();
  }

  /** Sends a claim that must win as the first attempt. */
  static Claim acquire(RedisStore store, Claim claim) {
    assertThat(store.claim(List.of(claim))).containsExactly(new ClaimResult.Won(1));
    return claim;
  }

  static Claim createClaim() {
    return createClaim(new RecordId("orders.place", "", UUID.randomUUID().toString()));
  }

  static Claim createClaim(RecordId id) {
    long owner = ThreadLocalRandom.current().nextLong();
    return new Claim(id, new byte[32], owner, RecordStatus.RUNNING, LONG_TTL, LONG_TTL, null);
  }

  static Completion createCompletion(Claim claim, byte[] outcome) {
    return new Completion(claim.id(), claim.owner(), RecordStatus.COMPLETED, outcome, LONG_TTL);
  }

  static byte[] getKey(Claim claim) {
    return RecordFormat.encodeKey(KEY_PREFIX, claim.id());
  }

  /** Claims and completes a new key. */
  static Claim claimAndComplete(RedisStore store) {
    Claim claim = createClaim();
    assertThat(store.claim(List.of(claim))).containsExactly(new ClaimResult.Won(1));
    assertThat(store.complete(List.of(createCompletion(claim, RESULT)))).containsExactly(Ack.DONE);
    return claim;
  }

  static byte[] getReplayedOutcome(RedisStore store, Claim first) {
    ClaimResult result = store.claim(List.of(createClaim(first.id()))).getFirst();
    assertThat(result).isInstanceOf(ClaimResult.Found.class);
    return ((ClaimResult.Found) result).record().outcome();
  }
}
