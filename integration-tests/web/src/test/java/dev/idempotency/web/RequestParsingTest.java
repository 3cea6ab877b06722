package dev.idempotency.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.web.TestHttpClient.TestResponse;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The key header, the body size limit and the request hash. */
@ExtendWith(EventLoopBlockingDetector.class)
class RequestParsingTest {

  private static final String SYNCHRONOUS = "dev.idempotency.web.EndpointUnderTest#listSynchronous";
  private static final String UNPROXIED_PREFIXES =
      "dev.idempotency.web.EndpointUnderTest#listUnproxiedPrefixes";

  @ParameterizedTest
  @MethodSource(SYNCHRONOUS)
  void oversizedBodyIsRejectedBeforeItIsFullyRead(EndpointUnderTest endpoint) throws Exception {
    TestHttpClient client = endpoint.createClient();
    String chunk = "x".repeat(WebStack.BODY_LIMIT + 1);
    try (var socket =
        client.openSocket(
            "Transfer-Encoding: chunked",
            Integer.toHexString(chunk.length()) + "\r\n" + chunk + "\r\n")) {
      assertThat(new String(socket.getInputStream().readNBytes(12), UTF_8))
          .isEqualTo("HTTP/1.1 413");
    }
    client.body("text/plain", chunk).send().assertProblem(413, "request-too-large");

    client.body("text/plain", chunk.substring(1)).chunked().send().assertNotReplayed(201);
    assertThat(client.behavior.received).isEqualTo(chunk.substring(1));
    assertThat(client.behavior.executionCount).hasValue(1);
  }

  @ParameterizedTest
  @MethodSource(SYNCHRONOUS)
  void requestIsHashedInCanonicalForm(EndpointUnderTest endpoint) {
    String json = "{\"b\":[1,2.50],\"a\":\"é\"}";
    TestHttpClient client = endpoint.createClient("?x=1&y=a+b").body("application/json", json);
    TestResponse first = client.send();
    assertThat(client.behavior.received).isEqualTo(json);

    client
        .to(endpoint.path() + "?y=a%20b&x=1")
        .body("application/json; charset=utf-8", " { \"a\" : \"\\u00e9\",\n \"b\": [1, 2.5] }")
        .chunked();
    client.send().assertReplays(first);

    client.method("PATCH").send().assertProblem(422, "request-mismatch");
    client
        .method("POST")
        .to(endpoint.path() + "1?x=1&y=a+b")
        .send()
        .assertProblem(422, "request-mismatch");
    client.to(endpoint.path() + "?x=2&y=a+b").send().assertProblem(422, "request-mismatch");
    client
        .to(endpoint.path() + "?x=1&y=a+b")
        .body("application/json", json.replace("1,2.50", "2.50,1"))
        .send()
        .assertProblem(422, "request-mismatch");
    assertThat(client.behavior.executionCount).hasValue(1);
  }

  @ParameterizedTest
  @MethodSource(UNPROXIED_PREFIXES)
  void formIsHashedByFields(EndpointUnderTest endpoint) {
    String type = "application/x-www-form-urlencoded";
    TestHttpClient client = endpoint.createClient("/form");
    TestResponse first = client.body(type, "a=%C3%A9&b=x+y").send();

    assertThat(client.behavior.received).isEqualTo("éx y");
    client.body(type, "b=x%20y&a=%c3%a9").send().assertReplays(first);
    client.body(type, "a=%C3%A9&b=other").send().assertProblem(422, "request-mismatch");
  }

  @ParameterizedTest
  @MethodSource(UNPROXIED_PREFIXES)
  void multipartIsHashedByPartsWithoutBoundary(EndpointUnderTest endpoint) {
    TestHttpClient client = endpoint.createClient("/upload");
    TestResponse first = sendUpload(client, "first", "content");

    assertThat(client.behavior.received).isEqualTo("content");
    sendUpload(client, "second", "content").assertReplays(first);
    sendUpload(client, "first", "changed").assertProblem(422, "request-mismatch");
  }

  static TestResponse sendUpload(TestHttpClient client, String boundary, String content) {
    String body =
        "--%s\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.txt\"\r\n\r\n%s\r\n--%1$s--\r\n"
            .formatted(boundary, content);
    // Netty uses smaller reads on a reused connection, and the multipart parser of Spring can
    // fail on a boundary that spans two reads.
    return client.useNewConnection().body("multipart/form-data; boundary=" + boundary, body).send();
  }

  @ParameterizedTest
  @MethodSource(SYNCHRONOUS)
  void keyHeaderMustHaveOneUnquotedOrQuotedValue(EndpointUnderTest endpoint) {
    TestHttpClient client = endpoint.createClient();
    String header = "Idempotency-Key";
    for (String invalidKey :
        List.of("\"open", "\"a\" b", "\"a\\n\"", "\"\"", "a, b", "\"a\", \"b\"", "k".repeat(256))) {
      client.header(header, invalidKey).send().assertProblem(400, "invalid-key");
    }
    client.header(header, "a", "a").send().assertProblem(400, "invalid-key");
    assertThat(client.behavior.executionCount).hasValue(0);

    TestResponse first = client.header(header, client.key + "\\\"").send();
    client.header(header, "\"" + client.key + "\\\\\\\"\"").send().assertReplays(first);
    client
        .header(header, client.key.toUpperCase(Locale.ROOT) + "\\\"")
        .send()
        .assertNotReplayed(201);
  }

  @ParameterizedTest
  @MethodSource(SYNCHRONOUS)
  void annotationRequiresKeyAndPathsGuardOnlyPostAndPatchWithKey(EndpointUnderTest endpoint) {
    TestHttpClient client = endpoint.createClient().header("Idempotency-Key");
    if (endpoint.isAnnotated()) {
      TestResponse missing = client.send();
      missing.assertProblem(400, "invalid-key");
      assertThat(missing.body()).contains("The Idempotency-Key header is missing.");
      return;
    }
    client.send().assertNotReplayed(201);
    client.header("Idempotency-Key", client.key).method("PUT").send().assertNotReplayed(201);
    client.send().assertNotReplayed(201);
    TestResponse first = client.method("PATCH").send();
    client.send().assertReplays(first);
  }
}
