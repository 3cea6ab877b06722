package dev.idempotency.test.servers;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A server as a child process, with its data and log in a temporary directory. */
final class ProcessRuntime implements ServerRuntime {

  private final ServerExecutable executable;
  private final Path directory;
  private final Path dataDirectory;
  private final Path logFile;
  private final List<String> command;
  private final Watchdog watchdog;
  private volatile @Nullable Process process;
  private volatile CompletableFuture<?> exit = CompletableFuture.completedFuture(null);

  ProcessRuntime(ServerExecutable executable, int port, List<String> options) {
    this.executable = executable;
    try {
      this.directory = Files.createTempDirectory("idempotency-server-");
      this.watchdog = new Watchdog(executable.getImmediateShutdownSignal(), directory);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    this.dataDirectory = directory.resolve("data");
    this.logFile = directory.resolve("server.log");
    this.command =
        Stream.concat(executable.getServeCommand(dataDirectory, port).stream(), options.stream())
            .toList();
  }

  @Override
  public String getHost() {
    return Server.LOOPBACK;
  }

  @Override
  public void launch() {
    try {
      if (!Files.exists(dataDirectory)) {
        createDataDirectory();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Process started = startProcess(command);
    process = started;
    watchdog.watch(Stream.of(started.toHandle()));
    // The operating system may reuse the PID of a terminated process.
    exit = started.onExit().thenRun(() -> watchdog.watch(Stream.empty()));
  }

  @Override
  public boolean isRunning() {
    return !exit.isDone();
  }

  @Override
  public void sendSignal(String name) {
    signalProcesses(name, Stream.of(getMainProcess()));
  }

  @Override
  public void kill() {
    suspend();
    signalProcesses(
        "KILL", Stream.concat(getMainProcess().descendants(), Stream.of(getMainProcess())));
  }

  @Override
  public void suspend() {
    // Suspend the main process first, so that it cannot fork after its descendants are listed.
    sendSignal("STOP");
    watchdog.watch(Stream.concat(Stream.of(getMainProcess()), getMainProcess().descendants()));
    signalProcesses("STOP", getMainProcess().descendants());
  }

  @Override
  public void resume() {
    signalProcesses(
        "CONT", Stream.concat(getMainProcess().descendants(), Stream.of(getMainProcess())));
  }

  @Override
  public String readLog() {
    try {
      return new String(Files.readAllBytes(logFile), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    if (isRunning()) {
      resume();
      sendSignal(executable.getImmediateShutdownSignal());
    }
    Server.awaitCondition(executable.kind() + " exits").until(() -> !isRunning());
    watchdog.close();
  }

  /** Copies a cached template if one exists, because initializing a database takes seconds. */
  private void createDataDirectory() throws IOException {
    if (!executable.kind().isDatabase()) {
      Files.createDirectory(dataDirectory);
      return;
    }
    long version = Files.getLastModifiedTime(executable.path()).toMillis();
    Path template =
        ServerExecutable.CACHE_DIRECTORY.resolve("data").resolve(executable.kind() + "-" + version);
    if (Files.exists(template)) {
      copyDirectory(template, dataDirectory);
      changeOwnerIfRoot();
    } else {
      changeOwnerIfRoot();
      runCommand(executable.getInitializeCommand(dataDirectory));
      saveTemplate(template);
    }
  }

  private void saveTemplate(Path template) throws IOException {
    Path stagingDirectory = template.resolveSibling(directory.getFileName());
    Files.createDirectories(template.getParent());
    copyDirectory(dataDirectory, stagingDirectory);
    if (!stagingDirectory.toFile().renameTo(template.toFile())) {
      // Another JVM created the template concurrently.
      runCommand(List.of("rm", "-rf", stagingDirectory.toString()));
    }
  }

  private void copyDirectory(Path source, Path to) {
    runCommand(List.of("cp", "-Rp", source.toString(), to.toString()));
  }

  private void changeOwnerIfRoot() {
    if (executable.runsAsNobody()) {
      runCommand(List.of("chown", "-R", "nobody", directory.toString()));
    }
  }

  private ProcessHandle getMainProcess() {
    return Objects.requireNonNull(process).toHandle();
  }

  /** Ignores the exit status of {@code kill}, because a process may have exited already. */
  private void signalProcesses(String signal, Stream<ProcessHandle> processes) {
    List<String> kill = new ArrayList<>(List.of("sh", "-c", "kill -s \"$@\"", "sh", signal));
    processes.filter(ProcessHandle::isAlive).forEach(p -> kill.add(Long.toString(p.pid())));
    startProcess(kill).onExit().join();
  }

  private void runCommand(List<String> arguments) {
    if (startProcess(arguments).onExit().join().exitValue() != 0) {
      throw new IllegalStateException(String.join(" ", arguments) + " failed:\n" + readLog());
    }
  }

  private Process startProcess(List<String> arguments) {
    try {
      return new ProcessBuilder(arguments)
          .directory(directory.toFile())
          .redirectErrorStream(true)
          .redirectOutput(Redirect.appendTo(logFile.toFile()))
          .start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
