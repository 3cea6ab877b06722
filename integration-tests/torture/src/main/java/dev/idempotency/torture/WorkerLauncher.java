package dev.idempotency.torture;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.util.FileSystemUtils;

/** Starts worker JVMs with a class data sharing archive, which reduces their start-up time. */
final class WorkerLauncher {

  private static final Path TEMP_DIRECTORY = createTempDirectory();
  private static final Path ARCHIVE = TEMP_DIRECTORY.resolve("classes.jsa");
  private static final String CLASS_PATH =
      Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
          .map(WorkerLauncher::packageAsJar)
          .collect(Collectors.joining(File.pathSeparator));

  private WorkerLauncher() {}

  static Process start(List<String> arguments, WorkerClock clock, Path logFile) {
    synchronized (WorkerLauncher.class) {
      if (!Files.exists(ARCHIVE)) {
        ProcessBuilder first =
            buildJvmProcess("-XX:ArchiveClassesAtExit=", arguments, WorkerClock.UNSKEWED, logFile);
        start(first.redirectInput(new File("/dev/null"))).onExit().join();
      }
    }
    return start(buildJvmProcess("-XX:SharedArchiveFile=", arguments, clock, logFile));
  }

  static Process start(ProcessBuilder process) {
    try {
      return process.start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static ProcessBuilder buildJvmProcess(
      String archiveOption, List<String> arguments, WorkerClock clock, Path logFile) {
    ProcessBuilder jvm =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xms48m",
            "-Xmn16m", // Keeps young collections short on a loaded machine.
            "-Xmx192m",
            "-XX:+ExitOnOutOfMemoryError",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-Xlog:disable",
            archiveOption + ARCHIVE,
            "-Duser.timezone=GMT" + clock.zone(),
            "-cp",
            CLASS_PATH,
            WorkerApplication.class.getName());
    jvm.command().addAll(arguments);
    jvm.environment().putAll(clock.getEnvironment());
    return jvm.redirectError(Redirect.appendTo(logFile.toFile()));
  }

  /** The JVM archives classes only from jars. */
  private static String packageAsJar(String entry) {
    if (!Files.isDirectory(Path.of(entry))) {
      return entry;
    }
    String jar = TEMP_DIRECTORY.resolve(UUID.randomUUID() + ".jar").toString();
    ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
    if (tool.run(System.out, System.err, "-c0f", jar, "-C", entry, ".") != 0) {
      throw new IllegalStateException("The jar tool failed on class path entry " + entry);
    }
    return jar;
  }

  private static Path createTempDirectory() {
    try {
      Path directory = Files.createTempDirectory("idempotency-torture-");
      Runtime.getRuntime()
          .addShutdownHook(new Thread(() -> FileSystemUtils.deleteRecursively(directory.toFile())));
      return directory;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
