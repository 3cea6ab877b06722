package dev.idempotency.web;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Map;
import java.util.TreeMap;

/**
 * An HTTP/1.1 request that is sent without validation, on a new connection, in one write.
 *
 * @param target the path below the controller's prefix, with the query
 * @param filter the value of the X-Filter header, which selects a test filter
 * @param body one character per byte
 */
record RawRequest(
    String method, String target, String filter, String contentType, String body, boolean chunked) {

  static final String FORM = "application/x-www-form-urlencoded";

  record Response(int status, Map<String, String> headers, String body) {

    boolean isReplayed() {
      return headers.containsKey("Idempotent-Replayed");
    }
  }

  static RawRequest createPost(String target, String filter, String contentType, String body) {
    return new RawRequest("POST", target, filter, contentType, body, false);
  }

  Response send(WebApplication app, String prefix, String key) {
    String framedBody =
        chunked
            ? "Transfer-Encoding: chunked\r\n\r\n"
                + (body.isEmpty() ? "" : "%x\r\n%s\r\n".formatted(body.length(), body))
                + "0\r\n\r\n"
            : "Content-Length: %d\r\n\r\n%s".formatted(body.length(), body);
    String encoding = filter.equals("gzip") ? "Content-Encoding: gzip\r\n" : "";
    String message =
        "%s %s%s HTTP/1.1\r\nHost: 127.0.0.1\r\nIdempotency-Key: %s\r\nX-Filter: %s\r\nContent-Type: %s\r\n%s"
            .formatted(method, prefix, target, key, filter, contentType, encoding + framedBody);
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), app.port())) {
      socket.setSoTimeout(30_000);
      socket.getOutputStream().write(message.getBytes(ISO_8859_1));
      return readResponse(new BufferedInputStream(socket.getInputStream()));
    } catch (IOException e) {
      throw new UncheckedIOException(prefix + " " + this, e);
    }
  }

  private static Response readResponse(InputStream input) throws IOException {
    int status = Integer.parseInt(readLine(input).substring(9, 12));
    Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (String line = readLine(input); !line.isEmpty(); line = readLine(input)) {
      int colonIndex = line.indexOf(':');
      headers.put(line.substring(0, colonIndex), line.substring(colonIndex + 1).strip());
    }
    ByteArrayOutputStream content = new ByteArrayOutputStream();
    if (headers.containsKey("Content-Length")) {
      content.writeBytes(input.readNBytes(Integer.parseInt(headers.get("Content-Length"))));
    } else if (headers.containsKey("Transfer-Encoding")) {
      for (int size; (size = Integer.parseInt(readLine(input), 16)) > 0; readLine(input)) {
        content.writeBytes(input.readNBytes(size));
      }
    } else {
      input.transferTo(content);
    }
    return new Response(status, headers, content.toString(UTF_8));
  }

  private static String readLine(InputStream input) throws IOException {
    StringBuilder line = new StringBuilder();
    for (int next = input.read(); next != '\n'; next = input.read()) {
      if (next < 0) {
        throw new EOFException("The connection closed inside a response");
      }
      line.append((char) next);
    }
    return line.toString().strip();
  }

  @Override
  public String toString() {
    return "%s %s filter=%s type=%s chunked=%s body=%.200s"
        .formatted(method, target, filter, contentType, chunked, body);
  }
}
