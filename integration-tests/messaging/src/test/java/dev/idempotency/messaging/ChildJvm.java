package dev.idempotency.messaging;

import static dev.idempotency.messaging.ListenerApplication.awaitCondition;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** A JVM with the class path of the tests. It ends with its standard input, and so with them. */
final class ChildJvm implements AutoCloseable {

  private final Path output;
  private final Process process;

  ChildJvm(Class<?> mainClass, List<String> jvmOptions, List<String> arguments) throws IOException {
    output = Files.createTempFile(Path.of("target"), mainClass.getSimpleName(), ".log");
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    command.addAll(jvmOptions);
    command.add(mainClass.getName());
    command.addAll(arguments);
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output.toFile());
    builder.environment().put("CLASSPATH", System.getProperty("java.class.path"));
    process = builder.start();
  }

  /** In the child, runs {@code cleanup} and halts when the parent has ended. */
  static void haltWithParent(Runnable cleanup) {
    Thread.ofPlatform()
        .start(() -> {
          try {
            System.in.transferTo(OutputStream.nullOutputStream());
            cleanup.run();
          } catch (IOException e) {
            System.err.println("Cannot read the standard input: " + e);
          } finally {
            Runtime.getRuntime().halt(0);
          }
        });
  }

  /** Waits for a line of output that starts with {@code prefix}, and returns the rest of it. */
  String awaitLine(String prefix) {
    return awaitCondition()
        .atMost(ListenerApplication.LONG_TIMEOUT)
        .until(
            () -> {
              String text = Files.readString(output);
              assertThat(process.isAlive()).as("The child JVM has exited:%n%s", text).isTrue();
              assertThat(text).doesNotContain("Exception in thread \"main\"");
              return text.substring(0, text.lastIndexOf('\n') + 1)
                  .lines()
                  .filter(line -> line.startsWith(prefix))
                  .map(line -> line.substring(prefix.length()))
                  .findFirst()
                  .orElse(null);
            },
            Objects::nonNull);
  }

  /** Sends SIGKILL, and waits for the exit. */
  void kill() {
    process.toHandle().destroyForcibly();
    process.onExit().join();
  }

  @Override
  public void close() {
    kill();
  }
}
