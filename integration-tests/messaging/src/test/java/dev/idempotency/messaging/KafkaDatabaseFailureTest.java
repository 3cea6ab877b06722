package dev.idempotency.messaging;

import static dev.idempotency.messaging.ListenerApplication.createMessageBody;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;

/** A message that the database can never accept does not block its partition. */
class KafkaDatabaseFailureTest {

  private static ListenerApplication startApplication(Database database) {
    ListenerApplication application =
        new KafkaApplication(
            List.of(
                KafkaApplication.DeadLetterConfiguration.class,
                KafkaApplication.SingleListener.class),
            "spring.datasource.url=" + database.getJdbcUrl(),
            "spring.datasource.username=" + database.getUsername());
    application.handler.execute("CREATE TABLE effect (body TEXT)");
    return application;
  }

  private static List<String> findEffects(ListenerApplication application) {
    return application
        .context
        .getBean(JdbcTemplate.class)
        .queryForList("SELECT body FROM effect", String.class);
  }

  @Test
  void oversizedInsertOnMariaDbReachesErrorHandler() {
    try (ListenerApplication application =
        startApplication(Server.getShared(ServerKind.MARIADB).createDatabase())) {
      String oversized = createMessageBody();
      String next = createMessageBody();
      for (int i = 0; i < 5; i++) {
        application.handler.enqueueAction((bodies, _) ->
            application.handler.insertEffect(
                bodies.contains(oversized) ? "x".repeat(17 << 20) : next));
      }

      application.send(oversized, next);

      application.awaitAcknowledged();
      assertThat(application.getDeadLetters()).containsExactly(oversized);
      assertThat(findEffects(application)).containsExactly(next);
    }
  }

  @Test
  void chineseKeyOnLatin1DatabaseRunsOnce() throws Exception {
    Database admin = Server.getShared(ServerKind.POSTGRESQL).createDatabase();
    String name = admin.name() + "_latin1";
    try (var connection = admin.connect();
        var statement = connection.createStatement()) {
      statement.execute(
          "CREATE DATABASE " + name + " ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
    }
    try (ListenerApplication application =
        startApplication(new Database(admin.kind(), admin.host(), admin.port(), name))) {
      String chinese = "订单-1:10";
      String next = createMessageBody();
      for (int executionCount = 0; executionCount < 3; executionCount++) {
        application.handler.enqueueAction((bodies, _) ->
            application.handler.insertEffect(bodies.contains(chinese) ? "order" : next));
      }

      application.send(chinese, chinese, next);

      application.awaitAcknowledged();
      assertThat(application.getDeadLetters()).isEmpty();
      assertThat(findEffects(application)).containsExactlyInAnyOrder("order", next);
    }
  }
}
