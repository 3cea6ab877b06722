package dev.idempotency.web;

import static dev.idempotency.web.RawRequest.FORM;
import static dev.idempotency.web.RawRequest.createPost;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.web.RawRequest.Response;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Guarding a handler changes nothing but the handling of duplicates. */
class TransparencyTest {

  private static final String ROUTES =
      "dev.idempotency.web.EndpointUnderTest#listUnproxiedPrefixes";

  private final String key = UUID.randomUUID().toString();

  private Response sendRequest(EndpointUnderTest endpoint, RawRequest request) {
    return request.send(EchoApplications.getApplication(endpoint.stack()), endpoint.path(), key);
  }

  private Response sendForm(EndpointUnderTest endpoint, String target, String filter, String form) {
    return sendRequest(endpoint, createPost(target, filter, FORM, form));
  }

  private static EndpointUnderTest getUnguardedRoute(EndpointUnderTest endpoint) {
    return new EndpointUnderTest(endpoint.stack(), "/unguarded");
  }

  @ParameterizedTest
  @MethodSource(ROUTES)
  void parameterForcedByFilterReachesHandlerAndHash(EndpointUnderTest endpoint) {
    String form = "amount=5&userId=bob";

    assertThat(sendForm(endpoint, "/bind", "alice", form).body()).isEqualTo("5 alice null");
    assertThat(sendForm(endpoint, "/bind", "alice", form).isReplayed()).isTrue();
    assertThat(sendForm(endpoint, "/bind", "dave", form).status()).isEqualTo(422);
  }

  @ParameterizedTest
  @MethodSource(ROUTES)
  void parameterAddedByFilterCountsInHash(EndpointUnderTest endpoint) {
    assertThat(sendForm(endpoint, "/bind", "alice", "amount=5").body()).isEqualTo("5 alice null");
    assertThat(sendForm(endpoint, "/bind", "dave", "amount=5").status()).isEqualTo(422);
  }

  @ParameterizedTest
  @MethodSource(ROUTES)
  void malformedFormIsHandledAsUnguarded(EndpointUnderTest endpoint) {
    String form = "amount=5&note=10% off";
    Response expected = sendForm(getUnguardedRoute(endpoint), "/bind", "none", form);
    Response actual = sendForm(endpoint, "/bind", "none", form);

    assertThat(actual.status()).isEqualTo(expected.status());
    assertThat(actual.body()).doesNotStartWith("1 ");
  }

  @ParameterizedTest
  @MethodSource(ROUTES)
  void formWithMillionFieldsIsNotParsed(EndpointUnderTest endpoint) {
    String form =
        IntStream.range(0, 1_000_000)
            .mapToObj(index -> index + "=1")
            .collect(Collectors.joining("&"));
    int expectedStatus =
        sendForm(getUnguardedRoute(endpoint), "/bind", "none", form.substring(0, 8000)).status();
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getTotalThreadAllocatedBytes() - threads.getCurrentThreadAllocatedBytes();

    assertThat(sendForm(endpoint, "/bind", "none", form).status()).isEqualTo(expectedStatus);
    long after = threads.getTotalThreadAllocatedBytes() - threads.getCurrentThreadAllocatedBytes();
    assertThat(after - before).isLessThan(10L * form.length());
  }

  @ParameterizedTest
  @MethodSource(ROUTES)
  void rawFormBodyReachesHandlerAndHash(EndpointUnderTest endpoint) {
    assertThat(sendForm(endpoint, "/stream", "alice", "b=%7e&a=x+y").body())
        .startsWith("b=%7e&a=x+y");
    assertThat(sendForm(endpoint, "/stream", "alice", "b=%7e&a=x+z").status()).isEqualTo(422);
  }

  @ParameterizedTest
  @MethodSource(ROUTES)
  void jsonLabelledAsFormIsHashedByteForByte(EndpointUnderTest endpoint) {
    assertThat(sendForm(endpoint, "/stream", "none", "{\"a\":\"x+y\"}").body()).contains("x+y");
    assertThat(sendForm(endpoint, "/stream", "none", "{\"a\":\"x y\"}").status()).isEqualTo(422);
  }

  /** WebFlux does not bind a form to a {@code @RequestBody} parameter. */
  @ParameterizedTest
  @ValueSource(strings = {"/annotated", "/paths"})
  void formBoundAsRawBodyIsHashedByteForByte(String prefix) {
    EndpointUnderTest endpoint = new EndpointUnderTest(WebStack.TOMCAT, prefix);

    assertThat(sendForm(endpoint, "/body?q=1", "none", "a=1&b=2").body()).isEqualTo("a=1&b=2 null");
    assertThat(sendForm(endpoint, "/body?q=1", "none", "b=2&a=1").status()).isEqualTo(422);
  }

  @ParameterizedTest
  @MethodSource(ROUTES)
  void bodyConsumedByFilterIsNotHashedAsEmpty(EndpointUnderTest endpoint) {
    for (String type : List.of(FORM, "application/json")) {
      for (boolean chunked : List.of(false, true)) {
        RawRequest request = new RawRequest("POST", "/bind", "consume", type, "1", chunked);
        assertThat(sendRequest(endpoint, request).status()).as("%s", request).isEqualTo(500);
      }
    }
  }

  @ParameterizedTest
  @MethodSource(ROUTES)
  void handlerReceivesApplicationWrapper(EndpointUnderTest endpoint) {
    assertThat(sendForm(endpoint, "/wrapper", "alice", "a=1").body()).startsWith("Login");
  }

  @ParameterizedTest
  @MethodSource(ROUTES)
  void handlerBindsParameterOfWrapperType(EndpointUnderTest endpoint) {
    assertThat(sendForm(endpoint, "/typed-wrapper", "alice", "a=1").body()).isEqualTo("alice");
  }

  @ParameterizedTest
  @CsvSource({"xss,XssRequest", "cache,CachedBodyRequest", "log,ContentCachingRequestWrapper"})
  void handlerReceivesWrapperThatOverridesBody(String filter, String expectedClass) {
    RawRequest request = createPost("/wrapper", filter, "application/json", "{}");

    assertThat(sendRequest(new EndpointUnderTest(WebStack.TOMCAT, "/annotated"), request).body())
        .isEqualTo(expectedClass);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/unguarded", "/annotated", "/paths"})
  void interceptorReceivesApplicationWrapper(String prefix) {
    Response response =
        sendForm(new EndpointUnderTest(WebStack.TOMCAT, prefix), "/bind", "alice", "a=1");

    assertThat(response.headers()).containsEntry("X-Request-Class", "LoginRequest");
    if (!prefix.equals("/paths")) {
      assertThat(response.headers()).containsEntry("X-Response-Class", "ApplicationResponse");
    }
  }

  @ParameterizedTest
  @CsvSource({"/annotated,none", "/paths,none", "/annotated,opaque", "/paths,opaque"})
  void repeatedGetReaderCallsReturnOneReader(String prefix, String filter) {
    RawRequest request = createPost("/lines", filter, "text/plain", "one\ntwo");

    assertThat(sendRequest(new EndpointUnderTest(WebStack.TOMCAT, prefix), request).body())
        .isEqualTo("[one, two]");
  }

  @Test
  void multipartBodyCachedByFilterCountsInHash() {
    EndpointUnderTest endpoint = new EndpointUnderTest(WebStack.TOMCAT, "/annotated");
    String type = "multipart/form-data; boundary=edge";
    String body = "--edge\r\nContent-Disposition: form-data; name=a\r\n\r\n%s\r\n--edge--\r\n";

    assertThat(
            sendRequest(endpoint, createPost("/stream", "cache", type, body.replace("%s", "one")))
                .body())
        .contains("one");
    assertThat(
            sendRequest(endpoint, createPost("/stream", "cache", type, body.replace("%s", "two")))
                .status())
        .isEqualTo(422);
  }

  @ParameterizedTest
  @EnumSource
  void serviceResourceIsNotReplayedWithLaterContent(WebStack stack, @TempDir Path directory)
      throws IOException {
    ResourceApi.ReportService service =
        EchoApplications.getApplication(stack).getBean(ResourceApi.ReportService.class);
    ResourceApi.file = Files.writeString(directory.resolve("report.csv"), "original");

    assertThat(service.createReport(key).content().getContentAsByteArray()).hasSize(8);
    assertThatThrownBy(() -> service.createReport(key))
        .isInstanceOf(ResultUnavailableException.class);
  }

  @Test
  void readListenerReceivesBody() {
    RawRequest request = createPost("/listener", "none", "text/plain", "content");

    assertThat(sendRequest(new EndpointUnderTest(WebStack.TOMCAT, "/paths"), request).body())
        .isEqualTo("content");
  }

  @Test
  void otherContainerParsesFormUnlessHandlerDeclaresRawBody() {
    EndpointUnderTest endpoint = new EndpointUnderTest(WebStack.TOMCAT, "/annotated");

    assertThat(sendForm(endpoint, "/bind", "opaque", "amount=5").body()).isEqualTo("5 null null");
    assertThat(sendForm(endpoint, "/bind", "opaque", "amount=6").status()).isEqualTo(422);
    assertThat(sendForm(endpoint, "/declared-stream", "opaque", "a=%7e").body()).isEqualTo("a=%7e");
    assertThat(sendForm(endpoint, "/stream", "opaque", "a=%7e").status()).isEqualTo(500);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/v1/annotated", "/v1/paths"})
  void reactiveFormIsParsedByExchangeAfterPathRewrite(String prefix) {
    EndpointUnderTest endpoint = new EndpointUnderTest(WebStack.NETTY, prefix);

    assertThat(sendForm(endpoint, "/bind", "rewrite", "amount=5&userId=bob").body())
        .isEqualTo("5 alice null");
    assertThat(sendForm(endpoint, "/bind", "rewrite", "amount=5&userId=bob").isReplayed()).isTrue();
    assertThat(sendForm(endpoint, "/bind", "rewrite", "amount=6&userId=bob").status())
        .isEqualTo(422);
  }

  @Test
  void otherServletUnderPathsIsGuarded() {
    EndpointUnderTest endpoint = new EndpointUnderTest(WebStack.TOMCAT, "/paths");
    Response first = sendForm(endpoint, "/servlet", "none", "amount=5");
    Response retry = sendForm(endpoint, "/servlet", "none", "amount=5");

    assertThat(first.body()).startsWith("5 ");
    assertThat(retry.body()).isEqualTo(first.body());
    assertThat(retry.isReplayed()).isTrue();
    assertThat(sendForm(endpoint, "/servlet", "none", "amount=6").status()).isEqualTo(422);
  }

  @ParameterizedTest
  @EnumSource
  void replayUnderPathsPassesApplicationArgumentResolvers(WebStack stack) {
    EndpointUnderTest endpoint = new EndpointUnderTest(stack, "/paths");

    assertThat(sendForm(endpoint, "/account", "none", "a=1").body()).isEqualTo("alice");
    assertThat(sendForm(endpoint, "/account", "logged-out", "a=1").status()).isEqualTo(401);
    assertThat(sendForm(endpoint, "/account", "none", "a=1").isReplayed()).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void permanentStoreFailureIsNotRetryable(WebStack stack) {
    Response response =
        sendForm(new EndpointUnderTest(stack, "/unguarded"), "/store-failure", "none", "");

    assertThat(response.status()).isEqualTo(500);
    assertThat(response.headers()).doesNotContainKey("Retry-After");
  }

  @ParameterizedTest
  @CsvSource({
    "/annotated,file,200",
    "/annotated,path,200",
    "/annotated,url,200",
    "/annotated,stream,410",
    "/entity,file,200",
    "/wildcard,file,200",
    "/subtype-entity,file,200",
    "/subtype,file,410",
    "/paths,file,200",
    "/paths,stream,200"
  })
  void resourceIsNeverReplayedWithLaterContent(
      String prefix, String kind, int expectedStatus, @TempDir Path directory) throws IOException {
    for (WebStack stack : WebStack.values()) {
      EndpointUnderTest endpoint = new EndpointUnderTest(stack, prefix);
      ResourceApi.file = Files.writeString(directory.resolve("report.csv"), "original");
      Response first = sendForm(endpoint, "/resource?kind=" + kind, "none", "");
      Files.writeString(ResourceApi.file, "overwritten");
      Response retry = sendForm(endpoint, "/resource?kind=" + kind, "none", "");

      assertThat(first.body()).isEqualTo("original");
      assertThat(retry.status()).as("%s: %s", stack, retry.body()).isEqualTo(expectedStatus);
      if (expectedStatus == 200) {
        assertThat(retry.body()).isEqualTo("original");
        assertThat(retry.headers())
            .containsEntry("Content-Type", first.headers().get("Content-Type"));
      }
    }
  }
}
