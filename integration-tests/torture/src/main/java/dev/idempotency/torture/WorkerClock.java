package dev.idempotency.torture;

import dev.idempotency.test.servers.ServerKind;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.random.RandomGenerator;

/** A worker's clock offset from the system clock, and its time zone. */
record WorkerClock(Duration skew, ZoneOffset zone) {

  static final WorkerClock UNSKEWED = new WorkerClock(Duration.ZERO, ZoneOffset.UTC);

  /** Returns a skew of up to two days, which exceeds the TTL of a record. */
  static WorkerClock random(RandomGenerator random) {
    return new WorkerClock(
        Duration.ofMinutes(random.nextInt(-48 * 60, 48 * 60)),
        ZoneOffset.ofHours(random.nextInt(1, 13) * (random.nextBoolean() ? 1 : -1)));
  }

  static boolean canBeSkewed() {
    return Files.exists(Path.of("/usr/bin/faketime"));
  }

  /** Returns the environment variables with which libfaketime offsets only the wall clock. */
  Map<String, String> getEnvironment() {
    return skew.isZero()
        ? Map.of()
        : Map.of(
            "LD_PRELOAD", "/usr/$LIB/faketime/libfaketime.so.1",
            "FAKETIME", String.format(Locale.ROOT, "%+d", skew.toSeconds()),
            "FAKETIME_DONT_FAKE_MONOTONIC", "1",
            "FAKETIME_FORCE_MONOTONIC_FIX", "0",
            "NO_FAKE_STAT", "1");
  }

  /** Removes the shared memory that libfaketime leaves behind when its process is killed. */
  static void cleanUpAfter(Process process) {
    for (String name : List.of("faketime_shm_", "sem.faketime_sem_")) {
      var _ = Path.of("/dev/shm", name + process.pid()).toFile().delete();
    }
  }

  /** Returns the statement that sets a database session's time zone to {@code zone}. */
  String getTimeZoneSql(ServerKind database) {
    return database == ServerKind.POSTGRESQL
        ? "SET TIME ZONE " + zone.getTotalSeconds() / 3600
        : "SET time_zone = '%s'".formatted(zone.getTotalSeconds() == 0 ? "+00:00" : zone);
  }

  /** Throws unless {@code reportedTime} differs from the system clock by {@code skew}. */
  void verify(Instant reportedTime) {
    if (Duration.between(Instant.now().plus(skew), reportedTime)
            .abs()
            .compareTo(Timeouts.PROGRESS_TIMEOUT)
        > 0) {
      throw new IllegalStateException(
          "A worker reported the time %s, but skew=%s was expected. Install Debian's faketime."
              .formatted(reportedTime, skew));
    }
  }
}
