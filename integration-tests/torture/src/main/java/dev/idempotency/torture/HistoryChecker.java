package dev.idempotency.torture;

import static java.util.stream.Collectors.groupingBy;

import java.time.Duration;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Verifies the ledger against the call history and the faults, without using the library. */
final class HistoryChecker {

  /** A fault this long after the response can still lose a completion that is being retried. */
  private static final long FAULT_GRACE_NANOS = Duration.ofMillis(500).toNanos();

  enum Rule {
    /** The client never received a final result. */
    NO_FINAL_RESULT,
    /** A final result that the guarantee does not allow. */
    UNEXPECTED_RESULT,
    /** A receipt matches no effect of its request. */
    LOST_EFFECT,
    /** A result's payload differs from the one that its execution returned. */
    CORRUPT_RESULT,
    /** An effect is not the debit and credit of a requested transfer. */
    WRONG_EFFECT,
    /** Two effects where the guarantee allows one. */
    DUPLICATE_EFFECT,
    /** Successful results for one key differ. */
    INCONSISTENT_RESULTS,
    /** Two effects under RETRY have the same attempt number. */
    SAME_ATTEMPT,
    /** A second effect under RETRY, although no fault overlapped the earlier attempt. */
    RETRY_WITHOUT_FAULT
  }

  record Violation(Rule rule, long transfer) {}

  private final Map<Long, List<CallRecord>> calls;
  private final Map<Long, List<Posting>> postings;
  private final List<InjectedFault> faults;

  HistoryChecker(List<CallRecord> history, List<Posting> ledger, List<InjectedFault> faults) {
    this.calls = history.stream().collect(groupingBy(call -> call.transfer().id()));
    this.postings = ledger.stream().collect(groupingBy(Posting::transfer));
    this.faults = faults;
  }

  List<Violation> findViolations() {
    return Stream.concat(calls.keySet().stream(), postings.keySet().stream())
        .distinct()
        .sorted()
        .flatMap(id -> findViolatedRules(id).stream().map(rule -> new Violation(rule, id)))
        .toList();
  }

  List<CallRecord> getCalls(long transfer) {
    return calls.getOrDefault(transfer, List.of());
  }

  /** Returns the postings of each effect, in the order of their attempts. */
  List<List<Posting>> getEffects(long transfer) {
    return postings.getOrDefault(transfer, List.of()).stream()
        .collect(groupingBy(Posting::entry))
        .values()
        .stream()
        .sorted(Comparator.comparingInt(effect -> effect.getFirst().attempt()))
        .toList();
  }

  /** Returns true if a fault on the call's worker or on a server overlapped {@code call}. */
  boolean overlapsFault(CallRecord call) {
    return faults.stream()
        .anyMatch(fault ->
            (fault.worker() == call.worker() || fault.worker() == InjectedFault.ALL_WORKERS)
                && fault.startNanos() <= call.endNanos() + FAULT_GRACE_NANOS
                && fault.endNanos() >= call.startNanos());
  }

  private Set<Rule> findViolatedRules(long id) {
    List<CallRecord> calls = getCalls(id);
    List<List<Posting>> effects = getEffects(id);
    if (!effects.stream().allMatch(effect -> matchesTransfer(effect, calls))) {
      return EnumSet.of(Rule.WRONG_EFFECT);
    }
    Set<Rule> violatedRules = EnumSet.noneOf(Rule.class);
    Transfer transfer = calls.getFirst().transfer();
    Guarantee guarantee = transfer.guarantee();
    List<Posting> executions = effects.stream().map(List::getFirst).toList();
    List<CallResult> finalResults =
        calls.stream().map(CallRecord::result).filter(CallResult::isFinal).toList();
    if (finalResults.isEmpty()) {
      violatedRules.add(Rule.NO_FINAL_RESULT);
    }
    Set<TransferReceipt> receipts = new HashSet<>();
    for (CallResult result : finalResults) {
      if (result.receipt() != null) {
        receipts.add(result.receipt());
        if (!result.equals(
            CallResult.of(TransferResponse.create(result.receipt(), transfer.payloadBytes())))) {
          violatedRules.add(Rule.CORRUPT_RESULT);
        }
      } else if (guarantee != Guarantee.HOLD || !result.equals(CallResult.UNKNOWN)) {
        violatedRules.add(Rule.UNEXPECTED_RESULT);
      }
    }
    if (!executions.stream()
        .map(r -> new TransferReceipt(r.entry(), r.attempt()))
        .toList()
        .containsAll(receipts)) {
      violatedRules.add(Rule.LOST_EFFECT);
    }
    if (guarantee == Guarantee.TRANSACTIONAL || guarantee == Guarantee.HOLD) {
      if (executions.size() > 1) {
        violatedRules.add(Rule.DUPLICATE_EFFECT);
      }
      if (receipts.size() > 1) {
        violatedRules.add(Rule.INCONSISTENT_RESULTS);
      }
    } else {
      for (int i = 1; i < executions.size(); i++) {
        Posting earlier = executions.get(i - 1);
        if (earlier.attempt() == executions.get(i).attempt()) {
          violatedRules.add(Rule.SAME_ATTEMPT);
        } else if (!overlapsFault(findCall(earlier, calls).orElseThrow())) {
          violatedRules.add(Rule.RETRY_WITHOUT_FAULT);
        }
      }
    }
    return violatedRules;
  }

  private static boolean matchesTransfer(List<Posting> effect, List<CallRecord> calls) {
    return findCall(effect.getFirst(), calls)
        .map(CallRecord::transfer)
        .filter(transfer ->
            effect.size() == 2
                && containsPosting(effect, transfer.from(), -transfer.cents())
                && containsPosting(effect, transfer.to(), transfer.cents()))
        .isPresent();
  }

  private static boolean containsPosting(List<Posting> effect, int account, long cents) {
    return effect.stream().anyMatch(p -> p.account() == account && p.cents() == cents);
  }

  private static Optional<CallRecord> findCall(Posting posting, List<CallRecord> calls) {
    return calls.stream().filter(call -> call.id() == posting.call()).findFirst();
  }
}
