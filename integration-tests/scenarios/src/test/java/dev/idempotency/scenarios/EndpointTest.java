package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import org.junit.jupiter.api.Test;

class EndpointTest {

  private static final String EXPOSURE_PROPERTY =
      "management.endpoints.web.exposure.include=idempotency";
  private static final String SEND_MAIL_PATH = "/" + Payments.class.getName() + ".sendMail";

  private final HttpClient http = HttpClient.newHttpClient();
  private final String key = TestApplication.createKey();
  private final String settleAsNotDoneBody = "{\"key\": \"%s\", \"done\": false}".formatted(key);

  @Test
  void isNotExposedByDefault() throws Exception {
    try (TestApplication app = StoreEnvironment.H2.builder().withWebServer().start()) {
      assertThat(send(app, "GET", "", "").statusCode()).isEqualTo(404);
    }
  }

  @Test
  void isReadOnlyByDefaultAndOmitsPayload() throws Exception {
    try (TestApplication app =
        StoreEnvironment.H2.builder().withWebServer().with(EXPOSURE_PROPERTY).start()) {
      app.getPayments().sendMail(key, 1, () -> "secret");

      assertThat(send(app, "GET", "", "").body()).contains("Payments.sendMail", "leased", "PT24H");
      assertThat(send(app, "GET", SEND_MAIL_PATH + "?key=" + key, "").body())
          .contains(key, "COMPLETED")
          .doesNotContain("secret");
      assertThat(send(app, "GET", "/unknown", "").statusCode()).isEqualTo(400);
      assertThat(send(app, "POST", SEND_MAIL_PATH, settleAsNotDoneBody).statusCode())
          .isEqualTo(405);
      assertThat(send(app, "DELETE", SEND_MAIL_PATH + "?key=" + key, "").statusCode())
          .isEqualTo(405);
    }
  }

  @Test
  void unrestrictedAccessAllowsSettleAndForget() throws Exception {
    try (TestApplication app =
        StoreEnvironment.H2
            .builder()
            .withWebServer()
            .with(EXPOSURE_PROPERTY, "management.endpoint.idempotency.access=unrestricted")
            .start()) {
      Payments payments = app.getPayments();
      assertThatThrownBy(
              () -> payments.sendMail(key, 1, app.insertEffectAndThrow(key, new IOException())))
          .isInstanceOf(IllegalStateException.class);
      assertThat(send(app, "GET", SEND_MAIL_PATH, "").body()).contains(key, "HELD");

      assertThat(send(app, "POST", SEND_MAIL_PATH, settleAsNotDoneBody).body())
          .contains("RELEASED");
      assertThat(payments.sendMail(key, 1, () -> "second")).isEqualTo("second");
      assertThat(send(app, "DELETE", SEND_MAIL_PATH + "?key=" + key, "").body())
          .contains("COMPLETED");
      assertThat(payments.sendMail(key, 1, () -> "third")).isEqualTo("third");
    }
  }

  private HttpResponse<String> send(TestApplication app, String method, String path, String body)
      throws Exception {
    String port = app.context().getEnvironment().getProperty("local.server.port");
    return http.send(
        HttpRequest.newBuilder(
                URI.create("http://127.0.0.1:" + port + "/actuator/idempotency" + path))
            .header("Content-Type", "application/json")
            .method(method, HttpRequest.BodyPublishers.ofString(body))
            .build(),
        HttpResponse.BodyHandlers.ofString());
  }
}
