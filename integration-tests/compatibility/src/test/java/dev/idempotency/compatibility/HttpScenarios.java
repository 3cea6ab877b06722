package dev.idempotency.compatibility;

import static dev.idempotency.compatibility.HttpScenarioRequest.post;
import static dev.idempotency.compatibility.RetryScenario.RecordState.ABANDONED_RUNNING;
import static dev.idempotency.compatibility.RetryScenario.RecordState.COMPLETED;
import static dev.idempotency.compatibility.RetryScenario.RecordState.COMPLETED_ENCRYPTED;
import static dev.idempotency.compatibility.RetryScenario.RecordState.SPENT;
import static dev.idempotency.compatibility.WebConfigurations.READ_PARAMETER_HEADER;

import dev.idempotency.compatibility.RetryScenario.RecordState;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Requests to {@link OrderControllers}. */
final class HttpScenarios {

  private static final String FORM = "application/x-www-form-urlencoded";

  private static final String MULTIPART_BODY =
      """
      --boundary
      Content-Disposition: form-data; name="name"

      张三 original
      --boundary
      Content-Disposition: form-data; name="metadata"
      Content-Type: application/json

      {"b": 0, "a": false}
      --boundary
      Content-Disposition: form-data; name="file"; filename="invoice.bin"
      Content-Type: application/octet-stream

      file content
      --boundary--
      """
          .replace("\n", "\r\n");

  private final List<RetryScenario> scenarios = new ArrayList<>();

  private HttpScenarios() {}

  static List<RetryScenario> createWithJwt() {
    HttpScenarios list = new HttpScenarios();
    for (String prefix : List.of("/annotated", "/paths")) {
      String path = prefix + "/json";
      list.addHeaderKey(path, COMPLETED, postOrder(path));
      list.addHeaderKey(path + " encrypted", COMPLETED_ENCRYPTED, postOrder(path));
      list.addHeaderKey(path + " query", COMPLETED, postOrder(path).withQuery("b=%E8%8C%B6&a"));
      list.addHeaderKey(path + " tenant", COMPLETED, withTenant(postOrder(path)));

      HttpScenarioRequest boundHeader = withTenant(postOrder(prefix + "/header"));
      list.addHeaderKey(prefix + "/header", COMPLETED, boundHeader);
      list.addHeaderKey(prefix + "/header spent", SPENT, boundHeader);
      list.addHeaderKey(prefix + "/header abandoned", ABANDONED_RUNNING, boundHeader);

      createForms(prefix + "/form")
          .forEach((name, form) -> list.addHeaderKey(name, COMPLETED, form));
      list.addHeaderKey(
          prefix + "/form abandoned",
          ABANDONED_RUNNING,
          post(prefix + "/form", FORM, "name=%E8%8C%B6&flag&tag=original"));
      list.addHeaderKey(prefix + "/multipart", COMPLETED, postMultipart(prefix + "/multipart"));
    }
    for (String path : List.of("/annotated/scoped", "/annotated/fingerprint", "/annotated/mono")) {
      list.addHeaderKey(path, COMPLETED, withTenant(postOrder(path)));
    }
    list.addHeaderKey("/annotated/callback", COMPLETED, postCallback("/annotated/callback"));

    createForms("/annotated/hashed/form").forEach(list::addRequestHashKey);
    for (HttpScenarioRequest request :
        List.of(
            withTenant(postOrder("/annotated/hashed/json")),
            postMultipart("/annotated/hashed/multipart"),
            postCallback("/annotated/hashed/callback"),
            withTenant(postOrder("/business/hashed-service")))) {
      list.addRequestHashKey(request.target(), request);
    }

    for (String path : List.of("/business/handler", "/business/service")) {
      HttpScenarioRequest request = withTenant(postOrder(path)).withJwt("alice");
      list.scenarios.add(
          RetryScenario.of(path, COMPLETED, request)
              .withMismatches(changeContent(request), request.withJwt("bob")));
      // Spring Security ignores this scheme, so the request is anonymous.
      list.scenarios.add(createApiKeyScenario(path, COMPLETED));
    }
    return list.scenarios;
  }

  static List<RetryScenario> createWithoutSecurity() {
    return Stream.of("/business/handler", "/business/service", "/paths/json")
        .flatMap(path ->
            Stream.of(
                createApiKeyScenario(path, COMPLETED),
                createApiKeyScenario(path, ABANDONED_RUNNING)))
        .toList();
  }

  private static RetryScenario createApiKeyScenario(String path, RecordState state) {
    String name = path + " api-key " + state;
    HttpScenarioRequest request =
        postOrder(path, "api-key-" + state)
            .withHeader("Authorization", "ApiKey alice")
            .withHeader("Idempotency-Key", name);
    return RetryScenario.of(name, state, request).withMismatches(changeContent(request));
  }

  /** Adds a request whose {@code Idempotency-Key} is {@code name}. Each caller has its own keys. */
  private void addHeaderKey(String name, RecordState state, HttpScenarioRequest template) {
    HttpScenarioRequest request = template.withHeader("Idempotency-Key", name).withJwt("alice");
    scenarios.add(
        RetryScenario.of(name, state, request)
            .withMismatches(changeContent(request))
            .withIndependentRequests(request.withJwt("bob")));
  }

  /**
   * Adds a request that is keyed by its content. The caller is unique, since forms can be equal.
   */
  private void addRequestHashKey(String name, HttpScenarioRequest template) {
    HttpScenarioRequest request = template.withJwt("alice " + name);
    scenarios.add(
        RetryScenario.of(name, COMPLETED, request)
            .withIndependentRequests(changeContent(request), request.withJwt("bob " + name)));
  }

  private static Map<String, HttpScenarioRequest> createForms(String path) {
    HttpScenarioRequest form = post(path, FORM, "name=original&tag=b&tag=a");
    Map<String, HttpScenarioRequest> forms = new LinkedHashMap<>();
    forms.put("ascii", form);
    forms.put("escaped-utf8", form.withBody("name=%E5%BC%A0+%2B&%E9%94%AE=%F0%9F%8D%B5original"));
    forms.put("raw-utf8", form.withBody("name=张三&tag=original"));
    forms.put("latin1", post(path, FORM + ";charset=ISO-8859-1", "name=%C3%A9&tag=original"));
    forms.put("charset", post(path, FORM + "; charset=UTF-8", "name=%C3%A9&tag=original"));
    forms.put("name-without-equals", form.withBody("flag&name=&tag=original"));
    forms.put("query", form.withQuery("tag=a&flag&q=%E8%8C%B6"));
    forms.put("empty-body", form.withBody("").withQuery("name=original"));
    forms.put("patch", form.withBody("name=%E8%8C%B6&flag&tag=original").withMethod("PATCH"));

    Map<String, HttpScenarioRequest> requests = new LinkedHashMap<>();
    forms.forEach((name, request) -> {
      requests.put(path + " " + name, request);
      requests.put(
          path + " " + name + " read-by-filter", request.withHeader(READ_PARAMETER_HEADER, "true"));
    });
    return requests;
  }

  private static HttpScenarioRequest postOrder(String path) {
    return postOrder(path, "order-1");
  }

  private static HttpScenarioRequest postOrder(String path, String orderId) {
    return post(
        path,
        "application/json",
        """
        {"id": "%s", "quantity": 0, "discount": 0, "weight": 0.0, "gift": false, "priority": null,
         "lines": [{"sku": "茶 original", "quantity": 0, "backordered": false}]}
        """
            .formatted(orderId));
  }

  private static HttpScenarioRequest postCallback(String path) {
    return post(
        path,
        "application/json",
        """
        {"id": "original", "amount": 0, "refund": false, "sentAt": "%s"}
        """
            .formatted(Instant.now()));
  }

  private static HttpScenarioRequest postMultipart(String path) {
    return post(path, "multipart/form-data; boundary=boundary", MULTIPART_BODY);
  }

  private static HttpScenarioRequest withTenant(HttpScenarioRequest request) {
    return request.withHeader("X-Tenant-Id", "acme").withHeader("Shop-Id", "shop-7");
  }

  /** Changes one value. Every request has the word "original" in its body or else in its query. */
  private static HttpScenarioRequest changeContent(HttpScenarioRequest request) {
    return request.body().isEmpty()
        ? request.withQuery("name=changed")
        : request.withBody(request.body().replace("original", "changed"));
  }
}
