package dev.idempotency.web;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;

/** Generates well-formed, malformed and oversized requests from a seed. */
final class RequestGenerator {

  private static final String OVERSIZED = "x".repeat(EchoApplications.CONTAINER_LIMIT + 100);

  private record TypedBody(String contentType, String body) {}

  private final Random random;
  private final List<String> handlers;
  private final List<String> filters;

  RequestGenerator(long seed, List<String> handlers, List<String> filters) {
    this.random = new Random(seed);
    this.handlers = handlers;
    this.filters = filters;
  }

  RawRequest generateRequest() {
    TypedBody content =
        switch (random.nextInt(8)) {
          case 0, 1 -> generateMultipart();
          case 2 -> generateJson();
          case 3 -> generateText();
          default -> generateForm();
        };
    String filter = filters.get(random.nextInt(filters.size()));
    String method = pickValue("POST", "POST", "POST", "PUT", "PATCH");
    // FormContentFilter would parse the compressed bytes of a PUT or PATCH form.
    boolean compressed = filter.equals("gzip");
    return new RawRequest(
        compressed ? "POST" : method,
        handlers.get(random.nextInt(handlers.size()))
            + pickValue("", "", "?q=1", "?amount=7&remark=%3Cq%3E", "?userId=carol&userId="),
        filter,
        content.contentType(),
        compressed ? compressBody(content.body()) : content.body(),
        random.nextInt(4) == 0);
  }

  private TypedBody generateForm() {
    String body =
        switch (random.nextInt(12)) {
          case 0 -> "";
          case 1 -> "amount=5&remark=" + OVERSIZED;
          case 2 -> "f=1&".repeat(EchoApplications.PARAMETER_LIMIT + 1);
          default ->
              IntStream.range(0, 1 + random.nextInt(4))
                  .mapToObj(_ -> generateField())
                  .collect(Collectors.joining("&"));
        };
    return new TypedBody(RawRequest.FORM + pickCharsetParameter(), body);
  }

  private String generateField() {
    return pickValue("amount", "userId", "remark", "a+b", "%C3%A9")
        + pickValue(
            "=5",
            "=5",
            "=bob",
            "=%3Cb%3E",
            "=a+b%20c",
            "=%c3%a9",
            "=%E9",
            "=\u00e9",
            "=",
            "",
            "=a=b",
            "=10% off",
            "=1&&=2");
  }

  private TypedBody generateMultipart() {
    StringBuilder body = new StringBuilder();
    for (int index = random.nextInt(3); index >= 0; index--) {
      body.append("--edge\r\nContent-Disposition: form-data; ")
          .append(
              pickValue(
                  "name=\"userId\"",
                  "name=\"remark\"",
                  "name=amount",
                  "name=\"file\"; filename=\"a.txt\"",
                  "name=\"file\"; filename=\"\"",
                  "name=\"file\"; filename=\"a.txt\"; size=large"))
          .append(
              pickValue(
                  "",
                  "\r\nContent-Type: text/plain;charset=ISO-8859-1",
                  "\r\nContent-Type: application/json"))
          .append("\r\n\r\n")
          .append(
              random.nextInt(12) == 0
                  ? OVERSIZED
                  : pickValue("5", "<b>", "\u00e9", "{\"a\":1}", ""))
          .append("\r\n");
    }
    body.append(random.nextInt(8) == 0 ? "--ed" : "--edge--\r\n");
    return new TypedBody(
        "multipart/form-data"
            + pickValue("; boundary=edge", "; boundary=edge", "; boundary=\"edge\"", ""),
        body.toString());
  }

  private TypedBody generateJson() {
    String json =
        pickValue(
            "{\"remark\":\"<é>\",\n\"amount\":1.50}",
            "{\"a\":1,\"a\":2}",
            "\uFEFF{\"a\":1}",
            "{\"a\":",
            "[".repeat(600),
            "{\"a\":\"" + OVERSIZED + "\"}",
            "");
    Charset charset = List.of(UTF_8, UTF_8, UTF_16, ISO_8859_1).get(random.nextInt(4));
    return new TypedBody(
        "application/json" + (random.nextBoolean() ? ";charset=" + charset : ""),
        new String(json.getBytes(charset), ISO_8859_1));
  }

  private TypedBody generateText() {
    return new TypedBody(
        pickValue("text/plain", "application/octet-stream", "invalid") + pickCharsetParameter(),
        pickValue("one\ntwo\r\n<three>", "\u00ff\u00fe\u00e9", OVERSIZED, ""));
  }

  private String pickCharsetParameter() {
    return pickValue(
        "", "", "", ";charset=UTF-8", ";charset=ISO-8859-1", ";charset=GBK", ";charset=unknown");
  }

  private String pickValue(String... values) {
    return values[random.nextInt(values.length)];
  }

  private static String compressBody(String body) {
    ByteArrayOutputStream compressed = new ByteArrayOutputStream();
    try (GZIPOutputStream output = new GZIPOutputStream(compressed)) {
      output.write(body.getBytes(ISO_8859_1));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return compressed.toString(ISO_8859_1);
  }
}
