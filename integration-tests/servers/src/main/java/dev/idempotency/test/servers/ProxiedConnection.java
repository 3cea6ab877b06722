package dev.idempotency.test.servers;

import dev.idempotency.test.servers.FaultProxy.ConnectionFault;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/**
 * One connection through a {@link FaultProxy}. Requests are read and sent by separate threads, so
 * that delaying one does not delay reading the next.
 */
final class ProxiedConnection {

  interface IoTask {
    void run() throws IOException, InterruptedException;
  }

  /** An empty {@code bytes} array marks the end of the stream. */
  private static final class RequestChunk {
    final byte[] bytes;
    final long sendAtNanos;

    RequestChunk(byte[] bytes, long sendAtNanos) {
      this.bytes = bytes;
      this.sendAtNanos = sendAtNanos;
    }
  }

  private static final int BUFFER_SIZE = 64 * 1024;

  private final FaultProxy proxy;
  private final Socket client;
  private final Socket server = new Socket();
  private final BlockingQueue<RequestChunk> requests = new ArrayBlockingQueue<>(1024);
  private final AtomicBoolean awaitingRequest = new AtomicBoolean(true);
  private final List<Thread> threads =
      List.of(
          createDaemonThread(this::readRequests),
          createForwardingThread(this::sendRequests),
          createForwardingThread(this::sendReplies));
  private volatile boolean dropReply;
  private volatile boolean discardedBytes;

  ProxiedConnection(FaultProxy proxy, Socket client) {
    this.proxy = proxy;
    this.client = client;
  }

  static Thread createDaemonThread(IoTask task) {
    return Thread.ofPlatform().name("fault-proxy").daemon().unstarted(() -> runUntilClosed(task));
  }

  void connect(int port) {
    try {
      client.setTcpNoDelay(true);
      server.setTcpNoDelay(true);
      server.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 5_000);
      threads.forEach(Thread::start);
    } catch (IOException connectFailure) {
      close();
    }
  }

  boolean hasDiscardedBytes() {
    return discardedBytes;
  }

  void close() {
    runUntilClosed(client::close);
    runUntilClosed(server::close);
    threads.forEach(Thread::interrupt);
    proxy.removeConnection(this);
  }

  private void readRequests() throws InterruptedException {
    byte[] buffer = new byte[BUFFER_SIZE];
    byte[] bytes;
    do {
      bytes = read(client, buffer);
      if (bytes.length > 0 && awaitingRequest.getAndSet(false)) {
        proxy.incrementRoundTripCount();
      }
      requests.put(new RequestChunk(bytes, System.nanoTime() + proxy.getDelayNanos()));
    } while (bytes.length > 0);
  }

  private void sendRequests() throws IOException, InterruptedException {
    while (true) {
      RequestChunk request = requests.take();
      while (request.sendAtNanos - System.nanoTime() > 0 && !server.isClosed()) {
        LockSupport.parkNanos(request.sendAtNanos - System.nanoTime());
      }
      boolean deliver = shouldForward();
      if (request.bytes.length == 0) {
        return;
      }
      if (deliver) {
        ConnectionFault fault = proxy.takeMatchingFault(request.bytes);
        if (fault == ConnectionFault.CUT_REQUEST) {
          return;
        }
        if (fault == ConnectionFault.DROP_REPLY) {
          dropReply = true;
        }
        server.getOutputStream().write(request.bytes);
      }
    }
  }

  private void sendReplies() throws IOException, InterruptedException {
    byte[] buffer = new byte[BUFFER_SIZE];
    while (true) {
      byte[] reply = read(server, buffer);
      boolean deliver = shouldForward();
      if (reply.length == 0 || dropReply) {
        return;
      }
      if (deliver) {
        awaitingRequest.set(true);
        client.getOutputStream().write(reply);
      }
    }
  }

  /** Returns false after the first discarded chunk, because a gap would corrupt the stream. */
  private boolean shouldForward() throws InterruptedException {
    synchronized (proxy) {
      if (!proxy.awaitForwarding()) {
        discardedBytes = true;
      }
      return !discardedBytes;
    }
  }

  private Thread createForwardingThread(IoTask task) {
    return createDaemonThread(() -> {
      runUntilClosed(task);
      close();
    });
  }

  private static byte[] read(Socket socket, byte[] buffer) {
    try {
      return Arrays.copyOf(buffer, Math.max(0, socket.getInputStream().read(buffer)));
    } catch (IOException closed) {
      return new byte[0];
    }
  }

  private static void runUntilClosed(IoTask task) {
    try {
      task.run();
    } catch (IOException | InterruptedException closed) {
      // Closing the socket or interrupting the thread is the normal way to stop a proxy thread.
    }
  }
}
