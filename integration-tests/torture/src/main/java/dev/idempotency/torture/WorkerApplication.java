package dev.idempotency.torture;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.IdempotencyException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Import;

/**
 * A worker JVM. It reads transfer commands from standard input until EOF, and prints their results.
 * Payments arrive over HTTP.
 */
@EnableAutoConfiguration
@Import({
  BlockingWorkerConfiguration.class,
  R2dbcWorkerConfiguration.class,
  PaymentController.class,
  FaultyStores.class,
  MongoWorkerConfiguration.class,
  RedisProxyConfiguration.class
})
final class WorkerApplication {

  static final String STALL = "stall";

  private WorkerApplication() {}

  public static void main(String[] arguments) throws IOException {
    PrintStream resultOutput = System.out;
    System.setOut(System.err);
    ConfigurableApplicationContext context =
        SpringApplication.run(WorkerApplication.class, arguments);
    TransferExecutor transfers = context.getBean(TransferExecutor.class);
    Executor executor = Executors.newCachedThreadPool();
    resultOutput.println(
        Instant.now() + " " + context.getEnvironment().getProperty("local.server.port", "0"));
    executor.execute(() -> reportStalls(resultOutput));
    BufferedReader commandInput = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = commandInput.readLine()) != null; ) {
      TransferCommand command = TransferCommand.parse(line);
      executor.execute(() ->
          resultOutput.println(command.call() + " " + executeCommand(transfers, command).format()));
    }
    System.exit(0);
  }

  /**
   * Reports each pause of at least half a lease, such as a garbage collection on a loaded machine.
   * The checker treats it like SIGSTOP. This thread does not call the library, so the library
   * cannot block it.
   */
  private static void reportStalls(PrintStream resultOutput) {
    for (long previousNanos = System.nanoTime(); ; ) {
      Timeouts.sleep(Duration.ofMillis(20));
      long nowNanos = System.nanoTime();
      if (nowNanos - previousNanos >= Timeouts.LEASE.toNanos() / 2) {
        resultOutput.println(STALL + " " + (nowNanos - previousNanos));
      }
      previousNanos = nowNanos;
    }
  }

  private static CallResult executeCommand(TransferExecutor transfers, TransferCommand command) {
    try {
      return CallResult.of(transfers.execute(command));
    } catch (IdempotencyException e) {
      return CallResult.failure(e.code());
    } catch (RuntimeException e) {
      return CallResult.failure(e.getClass().getSimpleName());
    }
  }
}
