package dev.idempotency.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.DocumentContext;
import com.jayway.jsonpath.JsonPath;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

class OpenApiTest {

  /** The guard's paths include the servlet path, which springdoc's paths omit. */
  @Nested
  class WebMvc extends Contract {
    WebMvc() {
      super(WebApplicationType.SERVLET, "/servlet");
    }
  }

  @Nested
  class WebFlux extends Contract {
    WebFlux() {
      super(WebApplicationType.REACTIVE, "");
    }
  }

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  @ExtendWith(OutputCaptureExtension.class)
  abstract static class Contract {

    private final WebApplicationType type;
    private final String prefix;
    private EcosystemApplication application;
    private DocumentContext document;
    private String startupLog;

    Contract(WebApplicationType type, String prefix) {
      this.type = type;
      this.prefix = prefix;
    }

    @BeforeAll
    void startApplication(CapturedOutput output) {
      application =
          EcosystemApplication.start(
              type,
              DocumentedApi.class,
              "spring.mvc.servlet.path=/servlet",
              "management.endpoint.health.show-details=always",
              "idempotency.store=memory",
              "idempotency.http.shared=true",
              "idempotency.http.header=Request-Key",
              "idempotency.http.max-body-size=100B",
              "idempotency.http.paths=" + prefix + "/api/**",
              "idempotency.operations.lookup.on-store-failure=proceed");
      document = application.getJson(prefix + "/v3/api-docs");
      startupLog = output.getAll();
    }

    @AfterAll
    void stopApplication() {
      application.close();
    }

    @ParameterizedTest
    @CsvSource({
      "/orders,         post, true,  true,  201 400 409 410 413 422 503",
      "/optional,       put,  false, true,  200 400 409 410 413 422 503",
      "/lookup,         get,  true,  true,  200 400 409 410 422",
      "/mixed,          post, false, true,  200 400 409 410 413 422 503",
      "/api/mails/{id}, post,      , false, 200 400 409 410 413 422 503",
      "/api/notes/{id}, post, false, true,  200 400 409 410 413 422 503",
      "/api/notes/{id}, get,       , false, 200",
      "/comments,       post,      , false, 200 409",
      "/api/comments,   post,      , false, 200 409",
      "/notes/{id},     post,      , false, 200",
      "/api/events,     post, false, true,  200 400 409 410 413 422 503"
    })
    void endpointShowsItsHeadersAndStatuses(
        String path, String method, Boolean keyRequired, boolean replays, String statuses) {
      DocumentContext operation = getOperation(path, method);

      assertThat(
              operation.<List<Boolean>>read(
                  "$..[?(@.name == 'Request-Key' && @.in == 'header')].required"))
          .containsExactlyElementsOf(Stream.ofNullable(keyRequired).toList());
      assertThat(operation.<List<Object>>read("$..['Idempotent-Replayed']"))
          .hasSize(replays ? 1 : 0);
      assertThat(operation.<Map<String, Object>>read("$.responses"))
          .containsOnlyKeys(statuses.split(" "));
    }

    @Test
    void startupLogReportsDurabilityOfPaths() {
      assertThat(startupLog).containsPattern("http is leased .*MemoryStore, not durable.*, under ");
    }

    @Test
    void conflictListsOnlyPossibleProblems() {
      assertThat(getOperation("/orders", "post").<String>read("$.responses.409.description"))
          .contains("request-in-progress")
          .doesNotContain("duplicate-request", "outcome-unknown");
      assertThat(
              getOperation("/api/mails/{id}", "post").<String>read("$.responses.409.description"))
          .contains("duplicate-request", "outcome-unknown");
    }

    @Test
    void applicationDeclarationsAreKept() {
      DocumentContext operation = getOperation("/declared", "post");

      assertThat(operation.<List<String>>read("$.parameters[*].description"))
          .containsExactly("Own key");
      assertThat(operation.<List<String>>read("$.responses.200.headers.*.description"))
          .containsExactly("Own header");
      assertThat(operation.<String>read("$.responses.409.description")).isEqualTo("Own conflict");
      assertThat(operation.<String>read("$.responses.422.description"))
          .contains("request-mismatch");
      assertThat(getOperation("/referenced", "post").<List<Object>>read("$.parameters")).hasSize(1);
    }

    @Test
    void groupHasSameOperationsAndNoTemporaryExtension() {
      DocumentContext group = application.getJson(prefix + "/v3/api-docs/public");

      assertThat(group.<Object>read("$.paths")).isEqualTo(document.read("$.paths"));
      assertThat(document.jsonString()).doesNotContain("x-idempotency");
    }

    @Test
    void realErrorResponsesMatchDocument() {
      assertThat(postOrder("key-1", "tea").statusCode()).isEqualTo(201);
      List<HttpResponse<String>> responses =
          List.of(
              postOrder("a,b", "tea"),
              postOrder("key-1", "coffee"),
              postOrder("key-2", "x".repeat(101)));

      assertThat(responses).extracting(HttpResponse::statusCode).containsExactly(400, 422, 413);
      for (HttpResponse<String> response : responses) {
        Map<String, Object> problem = JsonPath.read(response.body(), "$");
        String responsePath = "$.paths['/orders'].post.responses." + response.statusCode();
        String contentType =
            response.headers().firstValue("Content-Type").orElseThrow().split(";", 2)[0];
        assertThat(document.<String>read(responsePath + ".description"))
            .contains("`" + problem.get("type") + "`");
        assertThat(
                document.<String>read(
                    responsePath + ".content['" + contentType + "'].schema['$ref']"))
            .isEqualTo("#/components/schemas/IdempotencyProblem");
        assertThat(
                document.<Map<String, Object>>read(
                    "$.components.schemas.IdempotencyProblem.properties"))
            .containsOnlyKeys(problem.keySet());
      }
    }

    @Test
    void healthEndpointReportsStore() {
      assertThat(
              application
                  .getJson(prefix + "/actuator/health")
                  .<String>read("$.components.idempotency.details.memory.status"))
          .isEqualTo("UP");
    }

    private HttpResponse<String> postOrder(String key, String product) {
      return application.sendRequest(
          application
              .createRequest(prefix + "/orders")
              .header("Request-Key", key)
              .header("Content-Type", "text/plain")
              .POST(HttpRequest.BodyPublishers.ofString(product)));
    }

    private DocumentContext getOperation(String path, String method) {
      return JsonPath.parse(document.<Object>read("$.paths['" + path + "']." + method));
    }
  }
}
