package dev.idempotency.test.servers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.time.Duration;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class FaultProxyTest {

  private final Server redis = Server.getShared(ServerKind.REDIS);
  private final FaultProxy proxy = FaultProxy.start(redis);
  private final String incrementCommand = "INCR " + UUID.randomUUID();
  private InlineRedisClient client;

  @BeforeEach
  void connect() throws IOException {
    client = new InlineRedisClient(proxy.port());
    client.execute("PING");
    proxy.resetRoundTripCount();
  }

  @AfterEach
  void close() throws IOException {
    client.close();
    proxy.close();
  }

  @Test
  void cutNextRequestClosesConnectionBeforeForwarding() throws IOException {
    proxy.disconnectBeforeNextRequest();
    assertThatIOException().isThrownBy(() -> client.execute(incrementCommand));
    assertThat(InlineRedisClient.execute(proxy.port(), incrementCommand)).isEqualTo(":1");
  }

  @Test
  void dropNextReplyForwardsRequestAndClosesConnection() throws IOException {
    proxy.dropNextReply("INCR");
    assertThat(client.execute("PING")).isEqualTo("+PONG");
    assertThat(proxy.isFaultPending()).isTrue();
    assertThatIOException().isThrownBy(() -> client.execute(incrementCommand));
    assertThat(proxy.isFaultPending()).isFalse();
    assertThat(InlineRedisClient.execute(proxy.port(), incrementCommand)).isEqualTo(":2");
  }

  @Test
  void refuseAffectsNewConnectionsAndCutAllAffectsOpenOnes() throws IOException {
    proxy.refuseConnections();
    assertThatIOException().isThrownBy(() -> InlineRedisClient.execute(proxy.port(), "PING"));
    assertThat(client.execute("PING")).isEqualTo("+PONG");
    proxy.closeConnections();
    assertThatIOException().isThrownBy(() -> client.execute("PING"));
    proxy.acceptConnections();
    assertThat(InlineRedisClient.execute(proxy.port(), "PING")).isEqualTo("+PONG");
  }

  @Test
  void bufferedTrafficIsForwardedOnResume() throws IOException {
    proxy.bufferTraffic();
    client.send(incrementCommand);
    await().until(() -> proxy.getRoundTripCount() == 1);
    assertThat(InlineRedisClient.execute(redis.port(), incrementCommand)).isEqualTo(":1");
    proxy.resumeTraffic();
    assertThat(client.readReply()).isEqualTo(":2");
  }

  @Test
  void discardedTrafficIsNeverForwarded() throws IOException {
    proxy.discardTraffic();
    client.send(incrementCommand);
    await().pollDelay(Duration.ofMillis(500)).until(() -> proxy.getRoundTripCount() == 1);
    proxy.resumeTraffic();
    assertThatIOException().isThrownBy(client::readReply);
    assertThat(InlineRedisClient.execute(proxy.port(), incrementCommand)).isEqualTo(":1");
  }

  @Test
  void pipelinedRequestsAreDelayedAndCountAsOneRoundTrip() throws IOException {
    proxy.setLatency(Duration.ofSeconds(1));
    long start = System.nanoTime();
    client.send(incrementCommand);
    client.send(incrementCommand);
    assertThat(client.readReply()).isEqualTo(":1");
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(1));
    assertThat(client.readReply()).isEqualTo(":2");
    assertThat(proxy.getRoundTripCount()).isEqualTo(1);

    proxy.setLatency(Duration.ZERO);
    client.execute(incrementCommand);
    assertThat(proxy.getRoundTripCount()).isEqualTo(2);
  }
}
