package dev.idempotency.compatibility;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An immutable HTTP request. {@code jwtSubject} is null for a request without a token. */
record HttpScenarioRequest(
    String method,
    String target,
    Map<String, String> headers,
    String body,
    @Nullable String jwtSubject)
    implements ScenarioRequest {

  static final String REPLAYED_MARKER = "replayed ";

  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private static final Pattern PROBLEM_TYPE = Pattern.compile("urn:idempotency:problem:([a-z-]+)");

  static HttpScenarioRequest post(String target, String contentType, String body) {
    return new HttpScenarioRequest("POST", target, Map.of("Content-Type", contentType), body, null);
  }

  HttpScenarioRequest withMethod(String newMethod) {
    return new HttpScenarioRequest(newMethod, target, headers, body, jwtSubject);
  }

  HttpScenarioRequest withQuery(String query) {
    return new HttpScenarioRequest(
        method, URI.create(target).getRawPath() + "?" + query, headers, body, jwtSubject);
  }

  HttpScenarioRequest withHeader(String name, String value) {
    Map<String, String> newHeaders = new HashMap<>(headers);
    newHeaders.put(name, value);
    return new HttpScenarioRequest(method, target, newHeaders, body, jwtSubject);
  }

  HttpScenarioRequest withBody(String newBody) {
    return new HttpScenarioRequest(method, target, headers, newBody, jwtSubject);
  }

  HttpScenarioRequest withJwt(String subject) {
    return new HttpScenarioRequest(method, target, headers, body, subject);
  }

  @Override
  public String send(OrderApplication application) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + application.getPort() + target))
            .timeout(Duration.ofMinutes(2))
            .method(method, HttpRequest.BodyPublishers.ofString(body));
    headers.forEach(request::header);
    if (jwtSubject != null) {
      request.header("Authorization", "Bearer " + WebConfigurations.createJwt(jwtSubject));
    }
    HttpResponse<String> response =
        CLIENT.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString()).join();
    Matcher problemType = PROBLEM_TYPE.matcher(response.body());
    if (problemType.find()) {
      return "error " + problemType.group(1);
    }
    return "%s%d %s %s %s"
        .formatted(
            response.headers().allValues("Idempotent-Replayed").contains("true")
                ? REPLAYED_MARKER
                : "",
            response.statusCode(),
            response.headers().allValues("Content-Type"),
            response.headers().allValues("Location"),
            response.body());
  }
}
