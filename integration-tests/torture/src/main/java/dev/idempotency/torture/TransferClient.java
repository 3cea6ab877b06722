package dev.idempotency.torture;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/**
 * Retries each transfer until it has a final result. It uses a short response timeout, broadcasts
 * some calls to all workers, and repeats some transfers after their final result.
 */
final class TransferClient {

  private static final int MAX_CALLS_PER_WORKER = 24;
  private static final int MAX_PENDING_TRANSFERS = 150;
  private static final long RESPONSE_TIMEOUT_NANOS = Duration.ofSeconds(1).toNanos();
  private static final long BACKOFF_NANOS = Duration.ofMillis(200).toNanos();
  private static final long REPEAT_DELAY_NANOS = Timeouts.LEASE.multipliedBy(2).toNanos();

  private static final class PendingTransfer {
    final Transfer transfer;
    long nextSendNanos;
    int sendCount;
    boolean repeat;

    PendingTransfer(Transfer transfer) {
      this.transfer = transfer;
      this.nextSendNanos = System.nanoTime();
    }
  }

  private final List<Worker> workers;
  private final List<Guarantee> guarantees;
  private final Random transferRandom;
  private final Random schedulingRandom;
  private final BlockingQueue<CallRecord> completedCalls = new LinkedBlockingQueue<>();
  private final Map<Transfer, PendingTransfer> pendingTransfers = new LinkedHashMap<>();
  private final Queue<PendingTransfer> scheduledRepeats = new ArrayDeque<>();
  private final List<CallRecord> history = new ArrayList<>();
  private final AtomicLong completedCount = new AtomicLong();
  private long requestCount;
  private long callCount;
  private long lastProgressNanos = System.nanoTime();

  TransferClient(List<Worker> workers, List<Guarantee> guarantees, Random seed) {
    this.workers = workers;
    this.guarantees = guarantees;
    this.transferRandom = new Random(seed.nextLong());
    this.schedulingRandom = new Random(seed.nextLong());
  }

  /** Returns the number of transfers that have a final result. */
  long getCompletedCount() {
    return completedCount.get();
  }

  /**
   * Starts transfers until {@code stop} is true. Returns the history when all calls have completed,
   * or after {@link Timeouts#PROGRESS_TIMEOUT} without progress.
   */
  List<CallRecord> run(BooleanSupplier stop) throws InterruptedException {
    while (System.nanoTime() - lastProgressNanos < Timeouts.PROGRESS_TIMEOUT.toNanos()) {
      for (CallRecord call = completedCalls.poll(10, TimeUnit.MILLISECONDS);
          call != null;
          call = completedCalls.poll()) {
        recordCall(call);
      }
      sendScheduledCalls();
      if (!stop.getAsBoolean()) {
        sendNewTransfers();
      } else if (pendingTransfers.isEmpty()
          && scheduledRepeats.isEmpty()
          && history.size() == callCount) {
        return history;
      }
    }
    // Closing the workers completes the blocked calls, which adds them to the history.
    workers.forEach(Worker::close);
    while (history.size() < callCount) {
      history.add(completedCalls.take());
    }
    return history;
  }

  private void recordCall(CallRecord call) {
    history.add(call);
    PendingTransfer pending = pendingTransfers.get(call.transfer());
    if (pending == null) {
      return;
    }
    if (!call.result().isFinal()) {
      pending.nextSendNanos =
          call.endNanos()
              + schedulingRandom.nextLong(BACKOFF_NANOS << Math.min(pending.sendCount, 4));
      return;
    }
    pendingTransfers.remove(pending.transfer);
    lastProgressNanos = call.endNanos();
    if (!pending.repeat) {
      completedCount.incrementAndGet();
      // Only a later call can detect a record that was corrupted after the final result.
      if (pending.sendCount > 1
          || pending.transfer.payloadBytes() > 0
          || schedulingRandom.nextInt(20) == 0) {
        pending.repeat = true;
        pending.nextSendNanos = call.endNanos() + REPEAT_DELAY_NANOS;
        scheduledRepeats.add(pending);
      }
    }
  }

  private void sendScheduledCalls() {
    long now = System.nanoTime();
    while (!scheduledRepeats.isEmpty() && now - scheduledRepeats.element().nextSendNanos >= 0) {
      PendingTransfer pending = scheduledRepeats.remove();
      pendingTransfers.put(pending.transfer, pending);
    }
    for (PendingTransfer pending : pendingTransfers.values()) {
      if (now - pending.nextSendNanos >= 0 && !send(pending)) {
        return;
      }
    }
  }

  /** Sends nothing while a worker restarts, because full load would starve it of CPU time. */
  private void sendNewTransfers() {
    while (pendingTransfers.size() < MAX_PENDING_TRANSFERS
        && workers.stream().allMatch(Worker::isRunning)
        && !findAvailableWorkers().isEmpty()) {
      PendingTransfer pending =
          new PendingTransfer(
              new Transfer(
                  ++requestCount,
                  guarantees.get(transferRandom.nextInt(guarantees.size())),
                  transferRandom.nextInt(1000),
                  transferRandom.nextInt(1000),
                  transferRandom.nextLong(1, 100_000),
                  nextPayloadBytes()));
      pendingTransfers.put(pending.transfer, pending);
      send(pending);
    }
  }

  private boolean send(PendingTransfer pending) {
    List<Worker> candidates = findAvailableWorkers();
    if (candidates.isEmpty()) {
      return false;
    }
    Collections.shuffle(candidates, schedulingRandom);
    boolean broadcast = schedulingRandom.nextInt(8) == 0;
    // A broadcast has twice the concurrency limit, or it would be rare under full load.
    for (Worker worker :
        broadcast ? findWorkersBelow(2 * MAX_CALLS_PER_WORKER) : candidates.subList(0, 1)) {
      var _ = worker.send(createCommand(pending.transfer)).thenAccept(completedCalls::add);
    }
    pending.sendCount++;
    pending.nextSendNanos = System.nanoTime() + RESPONSE_TIMEOUT_NANOS;
    return true;
  }

  private TransferCommand createCommand(Transfer transfer) {
    return new TransferCommand(
        ++callCount,
        transfer,
        nextWorkMillis(),
        nextWorkMillis(),
        schedulingRandom.nextInt(50) == 0);
  }

  /**
   * Returns 100 KB to 1 MB, log-uniformly distributed, for one transfer in 200, and otherwise 0.
   */
  private int nextPayloadBytes() {
    return transferRandom.nextInt(200) == 0
        ? (int) (100_000 * Math.pow(10, transferRandom.nextDouble()))
        : 0;
  }

  /** Returns 0 in 90% of cases, 1.5 leases in 0.05%, and otherwise less than 30 ms. */
  private int nextWorkMillis() {
    int sample = schedulingRandom.nextInt(2000);
    return sample == 0
        ? (int) Timeouts.LEASE.toMillis() * 3 / 2
        : sample < 200 ? schedulingRandom.nextInt(30) : 0;
  }

  private List<Worker> findAvailableWorkers() {
    return findWorkersBelow(MAX_CALLS_PER_WORKER);
  }

  private List<Worker> findWorkersBelow(int maxCalls) {
    return workers.stream()
        .filter(worker -> worker.hasCapacity(maxCalls))
        .collect(Collectors.toCollection(ArrayList::new));
  }
}
