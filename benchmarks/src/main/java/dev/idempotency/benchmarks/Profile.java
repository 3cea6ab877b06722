package dev.idempotency.benchmarks;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import one.profiler.AsyncProfiler;
import one.profiler.Counter;

/** Profiles all threads of this JVM during a task, and prints the top frames. */
final class Profile {

  private static final int MAX_FRAMES = 40;

  private Profile() {}

  static void print(String event, Callable<?> work) throws Exception {
    AsyncProfiler profiler = AsyncProfiler.getInstance();
    // Perf events would make each context switch several times more expensive.
    profiler.execute("start,event=" + (event.equals("cpu") ? "itimer,interval=1ms" : event));
    OperatingSystemMXBean operatingSystem =
        ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    var _ =
        operatingSystem.getCpuLoad()
            + operatingSystem.getProcessCpuLoad(); // Starts both measurement periods.
    try {
      work.call();
    } finally {
      profiler.stop();
    }
    double systemCpuPercent = 100 * operatingSystem.getCpuLoad();
    double jvmCpuPercent = 100 * operatingSystem.getProcessCpuLoad();
    System.out.printf(
        "%nCPU: %.0f%% in this JVM, %.0f%% in servers, %.0f%% idle%n",
        jvmCpuPercent, systemCpuPercent - jvmCpuPercent, 100 - systemCpuPercent);
    Map<String, Long> self = new HashMap<>();
    Map<String, Long> inclusive = new HashMap<>();
    for (String line : profiler.dumpCollapsed(Counter.SAMPLES).lines().toList()) {
      int space = line.lastIndexOf(' ');
      long samples = Long.parseLong(line.substring(space + 1));
      List<String> stack = List.of(line.substring(0, space).split(";", -1));
      self.merge(stack.getLast(), samples, Long::sum);
      stack.stream()
          .filter(frame -> frame.startsWith("dev/idempotency/") && !frame.contains("$$Lambda"))
          .filter(frame -> !frame.contains("/benchmarks/") && !frame.contains(".lambda$"))
          .distinct()
          .forEach(frame -> inclusive.merge(frame, samples, Long::sum));
    }
    long total = self.values().stream().mapToLong(Long::longValue).sum();
    printTop("Top frames by self share of " + total + " " + event + " samples", self, total);
    printTop("The library's frames, including callees", inclusive, total);
  }

  private static void printTop(String title, Map<String, Long> samples, long total) {
    System.out.printf("%n%s%n", title);
    samples.entrySet().stream()
        .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
        .limit(MAX_FRAMES)
        .forEach(frame ->
            System.out.printf("%6.1f%%  %s%n", 100.0 * frame.getValue() / total, frame.getKey()));
  }
}
