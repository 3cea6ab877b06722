package dev.idempotency.test.servers;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A TCP proxy for a loopback port that injects network faults.
 *
 * <p>It is protocol-agnostic: a request is the data of one read from a client, and its reply is the
 * next data that the server sends on that connection.
 */
public final class FaultProxy implements AutoCloseable {

  enum TrafficMode {
    FORWARD,
    BUFFER,
    DISCARD
  }

  enum ConnectionFault {
    NONE,
    CUT_REQUEST,
    DROP_REPLY
  }

  private record PendingFault(ConnectionFault fault, String bytes) {}

  private final int targetPort;
  private final ServerSocket listener;
  private final Set<ProxiedConnection> connections = ConcurrentHashMap.newKeySet();
  private final AtomicReference<@Nullable PendingFault> pendingFault = new AtomicReference<>();
  private final AtomicLong roundTripCount = new AtomicLong();
  private volatile boolean refusing;
  private volatile long delayNanos;
  private TrafficMode trafficMode = TrafficMode.FORWARD;

  private FaultProxy(int targetPort, InetSocketAddress address) throws IOException {
    this.targetPort = targetPort;
    this.listener = new ServerSocket(address.getPort(), 512, address.getAddress());
  }

  public static FaultProxy start(Server server) {
    return start(server.port());
  }

  public static FaultProxy start(int loopbackPort) {
    return start(loopbackPort, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
  }

  /** Listens on the server's own port at 127.0.0.{@code lastOctet}, which Linux routes locally. */
  public static FaultProxy startOnSamePort(Server server, int lastOctet) {
    return start(server.port(), new InetSocketAddress("127.0.0." + lastOctet, server.port()));
  }

  private static FaultProxy start(int targetPort, InetSocketAddress address) {
    try {
      FaultProxy proxy = new FaultProxy(targetPort, address);
      ProxiedConnection.createDaemonThread(proxy::runAcceptLoop).start();
      return proxy;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public String host() {
    return listener.getInetAddress().getHostAddress();
  }

  public int port() {
    return listener.getLocalPort();
  }

  /** Closes every open connection. */
  public void closeConnections() {
    connections.forEach(ProxiedConnection::close);
  }

  /**
   * Closes each new connection immediately, until {@link #acceptConnections()}. Open ones are
   * unaffected.
   */
  public void refuseConnections() {
    refusing = true;
  }

  public void acceptConnections() {
    refusing = false;
  }

  /** Buffers all traffic in both directions, and forwards it on {@link #resumeTraffic()}. */
  public void bufferTraffic() {
    setTrafficMode(TrafficMode.BUFFER);
  }

  /** Discards all traffic until {@link #resumeTraffic()}, which closes the affected connections. */
  public void discardTraffic() {
    setTrafficMode(TrafficMode.DISCARD);
  }

  public void resumeTraffic() {
    setTrafficMode(TrafficMode.FORWARD);
    connections.stream()
        .filter(ProxiedConnection::hasDiscardedBytes)
        .forEach(ProxiedConnection::close);
  }

  /** Closes the connection of the next request without forwarding the request. */
  public void disconnectBeforeNextRequest() {
    disconnectBeforeNextRequest("");
  }

  /**
   * Like {@link #disconnectBeforeNextRequest()}, for the next request that contains {@code
   * containing}.
   */
  public void disconnectBeforeNextRequest(String containing) {
    scheduleFault(ConnectionFault.CUT_REQUEST, containing);
  }

  /** Forwards the next request, then closes the connection instead of forwarding the reply. */
  public void dropNextReply() {
    dropNextReply("");
  }

  /** Like {@link #dropNextReply()}, for the next request with {@code requestContaining} in it. */
  public void dropNextReply(String requestContaining) {
    scheduleFault(ConnectionFault.DROP_REPLY, requestContaining);
  }

  /** Returns true if no request has matched the most recently scheduled fault yet. */
  public boolean isFaultPending() {
    return pendingFault.get() != null;
  }

  /** Adds {@code perRoundTrip} of latency. The delays of pipelined requests overlap. */
  public void setLatency(Duration perRoundTrip) {
    delayNanos = perRoundTrip.toNanos();
  }

  /** Returns the round-trip count of all connections. Pipelined requests count as one. */
  public long getRoundTripCount() {
    return roundTripCount.get();
  }

  public void resetRoundTripCount() {
    roundTripCount.set(0);
  }

  @Override
  public void close() {
    refuseConnections();
    try {
      listener.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      closeConnections();
    }
  }

  long getDelayNanos() {
    return delayNanos;
  }

  void incrementRoundTripCount() {
    roundTripCount.incrementAndGet();
  }

  void removeConnection(ProxiedConnection connection) {
    connections.remove(connection);
  }

  /** Blocks while traffic is buffered. Returns false if it must be discarded. */
  synchronized boolean awaitForwarding() throws InterruptedException {
    while (trafficMode == TrafficMode.BUFFER) {
      wait();
    }
    return trafficMode == TrafficMode.FORWARD;
  }

  ConnectionFault takeMatchingFault(byte[] request) {
    PendingFault pending = pendingFault.get();
    return pending != null
            && new String(request, ISO_8859_1).contains(pending.bytes())
            && pendingFault.compareAndSet(pending, null)
        ? pending.fault()
        : ConnectionFault.NONE;
  }

  private void scheduleFault(ConnectionFault fault, String text) {
    pendingFault.set(new PendingFault(fault, new String(text.getBytes(UTF_8), ISO_8859_1)));
  }

  private synchronized void setTrafficMode(TrafficMode next) {
    trafficMode = next;
    notifyAll();
  }

  private void runAcceptLoop() throws IOException {
    while (!listener.isClosed()) {
      Socket client = listener.accept();
      ProxiedConnection connection = new ProxiedConnection(this, client);
      connections.add(connection);
      if (refusing) {
        connection.close();
      } else {
        connection.connect(targetPort);
      }
    }
  }
}
