package dev.idempotency.messaging;

import static dev.idempotency.messaging.CounterApplication.COUNTER_COUNT;
import static dev.idempotency.messaging.ListenerApplication.awaitCondition;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringBootVersion;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** Two consumers share a channel, and one is killed before and after a commit. */
abstract class KilledConsumerContract {

  private static final int MESSAGE_COUNT = 10_000;
  private static final int RESENT_COUNT = 3_000;

  /** Creates the channel, and returns the properties of a {@link CounterApplication} on it. */
  abstract List<String> createChannel() throws Exception;

  abstract void send(List<String> bodies) throws Exception;

  abstract long countUnacknowledged(ConfigurableApplicationContext consumer) throws Exception;

  @Test
  final void countersAreExact() throws Exception {
    assumeFalse(SpringBootVersion.getVersion().startsWith("3."), "Runs on Spring Boot 4 only");
    Database database = Server.getShared(ServerKind.POSTGRESQL).createDatabase();
    List<String> properties = new ArrayList<>(createChannel());
    properties.add("spring.datasource.url=" + database.getJdbcUrl());
    properties.add("spring.datasource.username=" + database.getUsername());

    try (Connection connection = database.connect()) {
      JdbcTemplate jdbc = new JdbcTemplate(new SingleConnectionDataSource(connection, true));
      jdbc.execute("CREATE TABLE counter (id INT PRIMARY KEY, total BIGINT)");
      jdbc.update("INSERT INTO counter SELECT generate_series(0, ?), 0", COUNTER_COUNT - 1);
      consumeWithKill(properties);

      long[] expected = new long[COUNTER_COUNT];
      IntStream.rangeClosed(1, MESSAGE_COUNT)
          .forEach(number -> expected[number % COUNTER_COUNT] += number);
      assertThat(expected)
          .containsExactly(
              jdbc.queryForList("SELECT total FROM counter ORDER BY id", Long.class)
                  .toArray(Long[]::new));
    }
  }

  private void consumeWithKill(List<String> properties) throws Exception {
    try (ChildJvm child = new ChildJvm(CounterApplication.class, List.of(), properties)) {
      send(createBodies());
      child.awaitLine(CounterApplication.BLOCKED);
      try (ConfigurableApplicationContext survivor = CounterApplication.start(properties)) {
        child.kill();

        awaitCondition()
            .atMost(ListenerApplication.LONG_TIMEOUT)
            .until(() -> countUnacknowledged(survivor) == 0);
        assertThat(survivor.getBean(CounterApplication.class).getInvocationCount())
            .isBetween(1, MESSAGE_COUNT - 1000);
      }
    }
  }

  /** Half of the duplicates directly follow their originals, and the others are anywhere. */
  private static List<String> createBodies() {
    List<List<String>> groups = new ArrayList<>();
    for (int number = 1; number <= MESSAGE_COUNT; number++) {
      String body = Integer.toString(number);
      groups.add(Collections.nCopies(number <= RESENT_COUNT / 2 ? 2 : 1, body));
      if (number > MESSAGE_COUNT - RESENT_COUNT / 2) {
        groups.add(List.of(body));
      }
    }
    Collections.shuffle(groups, new Random(1));
    return groups.stream().flatMap(List::stream).toList();
  }
}
