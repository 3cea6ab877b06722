package dev.idempotency.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.zip.GZIPInputStream;

/** A mutable request that can be sent repeatedly. */
final class TestHttpClient {

  private static final HttpClient HTTP = createHttpClient();

  record TestResponse(int status, HttpHeaders headers, String body) {

    String header(String name) {
      return headers.firstValue(name).orElse(null);
    }

    boolean isReplayed() {
      return "true".equals(header("Idempotent-Replayed"));
    }

    void assertNotReplayed(int expected) {
      assertThat(status).as(body).isEqualTo(expected);
      assertThat(isReplayed()).isFalse();
    }

    void assertReplays(TestResponse first) {
      assertThat(status).as(body).isEqualTo(first.status);
      assertThat(isReplayed()).isTrue();
      assertThat(body).isEqualTo(first.body);
      for (String name : List.of("Content-Type", "Location", "Link")) {
        assertThat(headers.allValues(name)).isEqualTo(first.headers.allValues(name));
      }
    }

    void assertProblem(int expected, String type) {
      assertThat(status).as(body).isEqualTo(expected);
      assertThat(header("Content-Type")).startsWith("application/problem+json");
      assertThat(body)
          .contains("\"type\":\"urn:idempotency:problem:" + type + "\"", "\"status\":" + expected);
    }
  }

  final HandlerBehavior behavior = new HandlerBehavior();
  final String key = UUID.randomUUID().toString();

  private final int port;
  private final Map<String, List<String>> headers = new LinkedHashMap<>();
  private HttpClient http = HTTP;
  private String method = "POST";
  private String target;
  private byte[] body;
  private boolean chunked;

  TestHttpClient(int port, String target) {
    this.port = port;
    this.target = target;
    header("Idempotency-Key", key)
        .header(HandlerBehavior.HEADER, behavior.id)
        .authenticateAs("alice")
        .body("application/json", "{\"amount\":10}");
  }

  TestHttpClient to(String target) {
    this.target = target;
    return this;
  }

  TestHttpClient method(String method) {
    this.method = method;
    return this;
  }

  TestHttpClient authenticateAs(String user) {
    return header(
        "Authorization",
        "Basic " + Base64.getEncoder().encodeToString((user + ":secret").getBytes(UTF_8)));
  }

  TestHttpClient header(String name, String... lines) {
    headers.put(name, List.of(lines));
    return this;
  }

  TestHttpClient body(String type, String text) {
    body = text.getBytes(UTF_8);
    return header("Content-Type", type);
  }

  TestHttpClient useNewConnection() {
    http = createHttpClient();
    return this;
  }

  private static HttpClient createHttpClient() {
    return HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  }

  TestHttpClient chunked() {
    chunked = true;
    return this;
  }

  TestResponse send() {
    return start().join();
  }

  /** Repeats the request until its status is not 409. */
  TestResponse sendUntilCompleted() {
    return await()
        .atMost(Duration.ofSeconds(30))
        .pollInterval(Duration.ofMillis(20))
        .until(this::send, response -> response.status != 409);
  }

  CompletableFuture<TestResponse> start() {
    byte[] content = body;
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + target))
            .timeout(Duration.ofSeconds(60))
            .method(
                method,
                chunked
                    ? HttpRequest.BodyPublishers.ofInputStream(
                        () -> new ByteArrayInputStream(content))
                    : HttpRequest.BodyPublishers.ofByteArray(content));
    headers.forEach((name, lines) -> lines.forEach(line -> request.header(name, line)));
    return http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray())
        .thenApply(TestHttpClient::readResponse);
  }

  private static TestResponse readResponse(HttpResponse<byte[]> response) {
    boolean compressed = response.headers().firstValue("Content-Encoding").isPresent();
    InputStream raw = new ByteArrayInputStream(response.body());
    try (InputStream in = compressed ? new GZIPInputStream(raw) : raw) {
      return new TestResponse(
          response.statusCode(), response.headers(), new String(in.readAllBytes(), UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Opens a socket, and sends the headers, the {@code framing} header and {@code content}. */
  Socket openSocket(String framing, String content) throws IOException {
    StringBuilder head =
        new StringBuilder(method + " " + target + " HTTP/1.1\r\nHost: 127.0.0.1\r\n");
    headers.forEach(
        (name, lines) -> head.append(name).append(": ").append(lines.getFirst()).append("\r\n"));
    Socket socket = new Socket(InetAddress.getLoopbackAddress(), port);
    socket.setSoTimeout(30_000);
    socket.getOutputStream().write((head + framing + "\r\n\r\n" + content).getBytes(UTF_8));
    return socket;
  }

  /** Sends the request, and resets the connection after the handler has started. */
  void sendAndDisconnect() throws Exception {
    try (Socket socket = openSocket("Content-Length: " + body.length, new String(body, UTF_8))) {
      behavior.awaitEntry();
      socket.setSoLinger(true, 0);
    }
  }
}
