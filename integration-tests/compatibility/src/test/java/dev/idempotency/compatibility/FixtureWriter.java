package dev.idempotency.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.idempotency.compatibility.ExecutionRecorder.Behavior;
import dev.idempotency.test.servers.ServerKind;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/** Writes the fixtures with the release on the class path. See the README beside the fixtures. */
final class FixtureWriter {

  private FixtureWriter() {}

  /** Takes an empty output directory as its only argument. */
  public static void main(String[] args) {
    int exitCode = 0;
    try {
      Path outputDirectory = Path.of(args[0]);
      writeFixture(outputDirectory, ApplicationVariant.TOMCAT, DumpableTable.createH2());
      for (ServerKind kind : List.of(ServerKind.POSTGRESQL, ServerKind.MYSQL, ServerKind.MARIADB)) {
        writeFixture(outputDirectory, ApplicationVariant.TOMCAT, DumpableTable.create(kind));
      }
      writeFixture(outputDirectory, ApplicationVariant.TOMCAT, new DumpableRedis());
      writeFixture(outputDirectory, ApplicationVariant.TOMCAT, DumpableLayeredStore.create());
      writeFixture(outputDirectory, ApplicationVariant.NETTY, new DumpableRedis());
      writeFixture(
          outputDirectory, ApplicationVariant.TOMCAT_WITHOUT_SECURITY, DumpableTable.createH2());
    } catch (Exception | AssertionError e) {
      e.printStackTrace(System.err);
      exitCode = 1;
    }
    // The applications still have blocked calls, so they are not closed.
    Runtime.getRuntime().halt(exitCode);
  }

  private static void writeFixture(
      Path outputDirectory, ApplicationVariant variant, DumpableStore store) throws Exception {
    store.createSchema();
    Map<String, String> responses = new TreeMap<>();
    for (boolean encrypt : List.of(true, false)) {
      OrderApplication application =
          OrderApplication.start(variant, store.getProperties(), encrypt);
      application.getRecorder().setInstanceName("fixture-writer");
      for (RetryScenario scenario : variant.getScenarios()) {
        if (scenario.state().isEncrypted() == encrypt) {
          String response = createRecord(application, scenario);
          if (scenario.state().hasOutcome()) {
            responses.put(scenario.name(), response);
          }
        }
      }
    }
    Path directory = Files.createDirectories(outputDirectory.resolve(variant.getDirectoryName()));
    Files.writeString(directory.resolve(store.getFileName()), store.dump());
    List<String> lines =
        responses.entrySet().stream()
            .map(entry -> entry.getKey() + "\t" + entry.getValue())
            .toList();
    Path responsesFile = directory.resolve("responses.tsv");
    if (Files.exists(responsesFile)) {
      assertThat(lines)
          .as("responses on %s", store.getFileName())
          .isEqualTo(Files.readAllLines(responsesFile));
    }
    Files.write(responsesFile, lines);
  }

  /** Sends the scenario's request, and returns the response to a retry if there is an outcome. */
  static String createRecord(OrderApplication application, RetryScenario scenario) {
    ExecutionRecorder recorder = application.getRecorder();
    int initialCount = recorder.getExecutionCount();
    recorder.setNextBehavior(scenario.state().firstAttempt);
    CompletableFuture<String> response =
        CompletableFuture.supplyAsync(
            () -> scenario.request().send(application), Thread::startVirtualThread);
    if (scenario.state().firstAttempt == Behavior.BLOCK) {
      await(scenario.name()).until(() -> recorder.getExecutionCount() > initialCount);
      return "";
    }
    String firstResponse = response.exceptionally(Throwable::toString).join();
    int finalCount = recorder.getExecutionCount();
    assertThat(finalCount).as("%s: %s", scenario.name(), firstResponse).isGreaterThan(initialCount);
    if (!scenario.state().hasOutcome()) {
      return "";
    }
    String replay = scenario.request().send(application);
    assertThat(replay).as(scenario.name()).endsWith(firstResponse);
    assertThat(recorder.getExecutionCount()).as(scenario.name()).isEqualTo(finalCount);
    return replay;
  }
}
