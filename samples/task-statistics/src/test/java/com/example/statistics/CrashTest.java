package com.example.statistics;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.kafka.test.EmbeddedKafkaBroker;

/** Two consumer JVMs process one job on MySQL, and one is killed during the run. */
@Tag("load")
class CrashTest {

  private static final int ITEM_COUNT = Integer.getInteger("items", 5_000);
  private static final int MESSAGE_COUNT = ITEM_COUNT + ITEM_COUNT * 3 / 10;
  private static final Duration TIMEOUT = Duration.ofMinutes(5);

  private static EmbeddedKafkaBroker broker;

  private final List<Process> consumers = new ArrayList<>();

  @BeforeAll
  static void startBroker() {
    broker = EmbeddedBroker.start();
  }

  @AfterAll
  static void stopBroker() {
    broker.destroy();
  }

  @AfterEach
  void stopConsumers() {
    consumers.forEach(consumer -> consumer.destroyForcibly().onExit().join());
  }

  @Test
  void countersAreExactAfterConsumerCrash() throws Exception {
    Outcome outcome = runJobWithCrash("guarded");

    assertThat(outcome.actual).isEqualTo(outcome.expected);
    assertThat(outcome.total()).isEqualTo(ITEM_COUNT);
  }

  @Test
  void countersIncludeDuplicatesWithoutAnnotation() throws Exception {
    assertThat(runJobWithCrash("unguarded").total()).isGreaterThanOrEqualTo(MESSAGE_COUNT);
  }

  private record Outcome(List<Counts> expected, List<Counts> actual) {

    long total() {
      return actual.stream().mapToLong(Counts::total).sum();
    }
  }

  private Outcome runJobWithCrash(String variant) throws Exception {
    Database database = Server.getShared(ServerKind.MYSQL).createDatabase();
    List<String> options =
        List.of(
            "--spring.datasource.url=" + database.getJdbcUrl(),
            "--spring.datasource.username=" + database.getUsername(),
            "--spring.kafka.bootstrap-servers=" + broker.getBrokersAsString(),
            "--spring.kafka.consumer.group-id=" + variant,
            "--spring.kafka.consumer.max-poll-records=100",
            "--spring.kafka.consumer.heartbeat-interval=300ms",
            "--spring.kafka.consumer.properties.session.timeout.ms=3000",
            "--statistics.topic=" + variant);
    try (ConfigurableApplicationContext producer = startProducer(options);
        Admin admin = Admin.create(Map.of("bootstrap.servers", broker.getBrokersAsString()))) {
      Process consumerToKill = startConsumer(variant, options);
      startConsumer(variant, options);
      await()
          .atMost(TIMEOUT)
          .ignoreExceptions()
          .until(() -> countAssignedMembers(admin, variant) == 4);
      ConsumerProgress progress = producer.getBean(ConsumerProgress.class);

      var job =
          CompletableFuture.supplyAsync(
              () -> producer.getBean(ResultProducer.class).run(ITEM_COUNT));
      await()
          .atMost(TIMEOUT)
          .pollInterval(Duration.ofMillis(10))
          .until(() -> progress.getAcknowledgedCount() > MESSAGE_COUNT / 5);
      consumerToKill.destroyForcibly().waitFor(); // SIGKILL
      long acknowledgedAtKill = progress.getAcknowledgedCount();
      await().atMost(TIMEOUT).until(() -> progress.getAcknowledgedCount() == MESSAGE_COUNT);

      Outcome outcome = new Outcome(job.get(), producer.getBean(StatisticsMapper.class).findAll());
      System.out.printf(
          "%s: %d items, %d messages, killed at %d, counted %d%n",
          variant, ITEM_COUNT, MESSAGE_COUNT, acknowledgedAtKill, outcome.total());
      assertThat(acknowledgedAtKill).as("acknowledged before SIGKILL").isLessThan(MESSAGE_COUNT);
      return outcome;
    }
  }

  private static long countAssignedMembers(Admin admin, String group) throws Exception {
    return admin.describeConsumerGroups(List.of(group)).all().get().get(group).members().stream()
        .filter(member -> !member.assignment().topicPartitions().isEmpty())
        .count();
  }

  private static ConfigurableApplicationContext startProducer(List<String> options) {
    return SpringApplication.run(
        StatisticsApplication.class,
        Stream.concat(options.stream(), Stream.of("--spring.kafka.listener.auto-startup=false"))
            .toArray(String[]::new));
  }

  private Process startConsumer(String variant, List<String> options) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dkind=" + variant));
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.add(ConsumerJvm.class.getName());
    command.addAll(options);
    Path log = Path.of("target", variant + "-consumer-" + consumers.size() + ".log");
    Process consumer =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    consumers.add(consumer);
    return consumer;
  }
}
