package dev.idempotency.torture;

import static dev.idempotency.torture.Guarantee.HOLD;
import static dev.idempotency.torture.Guarantee.RETRY;
import static dev.idempotency.torture.Guarantee.TRANSACTIONAL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.torture.HistoryChecker.Rule;
import dev.idempotency.torture.HistoryChecker.Violation;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class HistoryCheckerTest {

  private final List<CallRecord> history = new ArrayList<>();
  private final List<Posting> ledger = new ArrayList<>();
  private final List<InjectedFault> faults = new ArrayList<>();

  @ParameterizedTest
  @EnumSource
  void acceptsOneEffectWithRetriesAndReplays(Guarantee guarantee) {
    TransferReceipt receipt = addEffect(addCall(guarantee, 0, CallResult.NONE), 1);
    addCall(guarantee, 1, CallResult.IN_PROGRESS);
    addCall(guarantee, 1, createSuccess(receipt));
    addCall(guarantee, 2, createSuccess(receipt));

    assertThat(findViolatedRules()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void reportsReceiptWithoutEffect(Guarantee guarantee) {
    addCall(guarantee, 0, createSuccess(new TransferReceipt(5, 1)));

    assertThat(findViolatedRules()).containsExactly(Rule.LOST_EFFECT);
  }

  @Test
  void reportsReceiptOfAnotherRequest() {
    Transfer other = new Transfer(2, TRANSACTIONAL, 3, 4, 70);
    CallResult result = createSuccess(new TransferReceipt(99, 1));
    history.add(new CallRecord(99, other, 0, 0, 1, result));
    addEffect(history.getFirst(), 1);
    addEffect(addCall(TRANSACTIONAL, 0, result), 1);

    assertThat(new HistoryChecker(history, ledger, faults).findViolations())
        .containsExactly(new Violation(Rule.LOST_EFFECT, 1));
  }

  @ParameterizedTest
  @EnumSource
  void reportsRequestWithoutFinalResult(Guarantee guarantee) {
    addCall(guarantee, 0, CallResult.IN_PROGRESS);

    assertThat(findViolatedRules()).containsExactly(Rule.NO_FINAL_RESULT);
  }

  @ParameterizedTest
  @EnumSource
  void acceptsUnknownOutcomeOnlyUnderHold(Guarantee guarantee) {
    addCall(guarantee, 0, CallResult.UNKNOWN);

    assertThat(findViolatedRules())
        .isEqualTo(guarantee == HOLD ? List.of() : List.of(Rule.UNEXPECTED_RESULT));
  }

  @ParameterizedTest
  @ValueSource(strings = {"request-mismatch", "result-unavailable"})
  void reportsUnexpectedErrorCode(String code) {
    addCall(HOLD, 0, CallResult.failure(code));

    assertThat(findViolatedRules()).containsExactly(Rule.UNEXPECTED_RESULT);
  }

  @ParameterizedTest
  @EnumSource
  void reportsPayloadThatDiffersInOneBit(Guarantee guarantee) {
    Transfer transfer = new Transfer(1, guarantee, 10, 20, 500, 100_000);
    TransferResponse response =
        TransferResponse.create(new TransferReceipt(1, 1), transfer.payloadBytes());
    history.add(new CallRecord(1, transfer, 0, 0, 1, CallResult.of(response)));
    addEffect(history.getFirst(), 1);
    assertThat(findViolatedRules()).isEmpty();

    response.payload()[99_999] ^= 1;
    history.add(new CallRecord(2, transfer, 1, 2, 3, CallResult.of(response)));

    assertThat(findViolatedRules()).containsExactly(Rule.CORRUPT_RESULT);
  }

  @Test
  void reportsPartialEffect() {
    addTwoEffects(RETRY, 1, 2);
    ledger.remove(0);

    assertThat(findViolatedRules()).containsExactly(Rule.WRONG_EFFECT);
  }

  @Test
  void reportsWrongAmount() {
    CallRecord call = addCall(HOLD, 0, CallResult.UNKNOWN);
    addEffect(call, 1);
    ledger.set(1, new Posting(1, call.id(), call.id(), 1, 20, 501));

    assertThat(findViolatedRules()).containsExactly(Rule.WRONG_EFFECT);
  }

  @Test
  void reportsEffectWithoutRequest() {
    addEffect(addCall(RETRY, 0, CallResult.NONE), 1);
    history.clear();

    assertThat(findViolatedRules()).containsExactly(Rule.WRONG_EFFECT);
  }

  @ParameterizedTest
  @EnumSource(names = {"TRANSACTIONAL", "HOLD"})
  void reportsDuplicateEffectDespiteFault(Guarantee guarantee) {
    addTwoEffects(guarantee, 1, 2);
    addFault(0, 10, 11);

    assertThat(findViolatedRules()).containsExactly(Rule.DUPLICATE_EFFECT);
  }

  @Test
  void reportsInconsistentResults() {
    addTwoEffects(TRANSACTIONAL, 1, 2);
    addCall(TRANSACTIONAL, 2, createSuccess(new TransferReceipt(history.getFirst().id(), 1)));

    assertThat(findViolatedRules())
        .containsExactly(Rule.DUPLICATE_EFFECT, Rule.INCONSISTENT_RESULTS);
  }

  /** The first attempt runs on worker 0, from second 10 to second 12. */
  @ParameterizedTest
  @CsvSource({
    "0, 11, 15, true",
    "0, 5, 10, true",
    "-1, 11, 15, true",
    "1, 11, 15, false",
    "0, 5, 9, false",
    "0, 13, 15, false",
    "-1, 13, 15, false"
  })
  void retryRequiresFaultOverlappingEarlierAttempt(
      int worker, int from, int to, boolean permitted) {
    addTwoEffects(RETRY, 1, 2);
    addFault(worker, from, to);

    assertThat(findViolatedRules())
        .isEqualTo(permitted ? List.of() : List.of(Rule.RETRY_WITHOUT_FAULT));
  }

  @Test
  void ordersEffectsByAttemptNumber() {
    addTwoEffects(RETRY, 2, 1);
    addFault(0, 10, 11);

    assertThat(findViolatedRules()).containsExactly(Rule.RETRY_WITHOUT_FAULT);
  }

  @Test
  void eachRetryRequiresSeparateFault() {
    addTwoEffects(RETRY, 1, 2);
    addFault(0, 10, 11);
    addEffect(addCall(RETRY, 2, CallResult.NONE), 3);

    assertThat(findViolatedRules()).containsExactly(Rule.RETRY_WITHOUT_FAULT);
  }

  @Test
  void reportsDuplicateEffectWithSameAttemptNumber() {
    addTwoEffects(RETRY, 1, 1);
    addFault(InjectedFault.ALL_WORKERS, 0, 100);

    assertThat(findViolatedRules()).containsExactly(Rule.SAME_ATTEMPT);
  }

  private static CallResult createSuccess(TransferReceipt receipt) {
    return CallResult.of(TransferResponse.create(receipt, 0));
  }

  private void addTwoEffects(Guarantee guarantee, int onWorker0, int onWorker1) {
    addEffect(addCall(guarantee, 0, CallResult.NONE), onWorker0);
    TransferReceipt second = addEffect(addCall(guarantee, 1, CallResult.NONE), onWorker1);
    addCall(guarantee, 1, createSuccess(second));
  }

  /** Call n lasts two seconds from second 10 n. */
  private CallRecord addCall(Guarantee guarantee, int worker, CallResult result) {
    int n = history.size() + 1;
    Transfer transfer = new Transfer(1, guarantee, 10, 20, 500);
    history.add(new CallRecord(n, transfer, worker, toNanos(10 * n), toNanos(10 * n + 2), result));
    return history.get(n - 1);
  }

  private TransferReceipt addEffect(CallRecord call, int attempt) {
    Transfer t = call.transfer();
    ledger.add(new Posting(t.id(), call.id(), call.id(), attempt, t.from(), -t.cents()));
    ledger.add(new Posting(t.id(), call.id(), call.id(), attempt, t.to(), t.cents()));
    return new TransferReceipt(call.id(), attempt);
  }

  private void addFault(int worker, int from, int to) {
    faults.add(new InjectedFault(InjectedFault.Kind.PAUSE, worker, toNanos(from), toNanos(to)));
  }

  private List<Rule> findViolatedRules() {
    return new HistoryChecker(history, ledger, faults)
        .findViolations().stream().map(Violation::rule).toList();
  }

  private static long toNanos(int seconds) {
    return TimeUnit.SECONDS.toNanos(seconds);
  }
}
