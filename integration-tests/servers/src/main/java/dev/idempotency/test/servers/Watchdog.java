package dev.idempotency.test.servers;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * A shell process that terminates a server and deletes its directory at end of standard input. The
 * operating system closes that pipe when the JVM exits, even if no shutdown hook runs.
 */
final class Watchdog implements AutoCloseable {

  private static final String SCRIPT =
      """
      trap '' HUP INT TERM
      while read -r line; do pids=$line; done
      if [ -n "$pids" ]; then
        kill -s "$1" "${pids%% *}"
        kill -s CONT $pids
        sleep 2
      fi
      rm -rf "$2"
      """;

  private final Process shell;

  Watchdog(String signal, Path directory) throws IOException {
    shell =
        new ProcessBuilder("sh", "-c", SCRIPT, "watchdog", signal, directory.toString())
            .redirectErrorStream(true)
            .redirectOutput(Redirect.DISCARD)
            .start();
  }

  /**
   * Replaces the watched processes. On exit, the first receives the signal and all receive SIGCONT.
   */
  synchronized void watch(Stream<ProcessHandle> processes) {
    String line = processes.map(p -> Long.toString(p.pid())).collect(joining(" ", "", "\n"));
    try {
      shell.getOutputStream().write(line.getBytes(US_ASCII));
      shell.getOutputStream().flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public synchronized void close() {
    try {
      shell.getOutputStream().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    shell.onExit().join();
  }
}
