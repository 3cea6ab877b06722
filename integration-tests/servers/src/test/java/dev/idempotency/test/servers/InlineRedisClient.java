package dev.idempotency.test.servers;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;

/** A Redis connection for commands whose reply is one line. */
final class InlineRedisClient implements AutoCloseable {

  private final Socket socket;
  private final BufferedReader replies;

  InlineRedisClient(int port) throws IOException {
    socket = new Socket(InetAddress.getLoopbackAddress(), port);
    socket.setTcpNoDelay(true);
    socket.setSoTimeout(30_000);
    replies = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
  }

  static String execute(int port, String command) throws IOException {
    try (InlineRedisClient client = new InlineRedisClient(port)) {
      return client.execute(command);
    }
  }

  String execute(String command) throws IOException {
    send(command);
    return readReply();
  }

  void send(String command) throws IOException {
    socket.getOutputStream().write((command + "\r\n").getBytes(UTF_8));
  }

  String readReply() throws IOException {
    String reply = replies.readLine();
    if (reply == null) {
      throw new EOFException();
    }
    return reply;
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
