package dev.idempotency.test;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests exact id matching, binary outcomes and lists of items. */
abstract class DataContract extends ExpiryContract {

  /** Strings that a collation, an encoding, or a query or script language may conflate. */
  private static final List<String> CONFUSABLE_STRINGS =
      List.of(
          "ab",
          "aB",
          "Ab",
          "ab ",
          " ab",
          "ab\t",
          "ab\n",
          "e",
          "\u00e9",
          "e\u0301",
          "ss",
          "\u00df",
          "1",
          "01",
          "1.0",
          "?",
          "\ud83d\ude00",
          "\ud83d\ude01",
          "\ufffd",
          "'",
          "''",
          "\"",
          "\\",
          "\\\\",
          "%",
          "_",
          "*",
          ":",
          "%3A",
          "{a}",
          "{a}b",
          "{}",
          "}{",
          "a'; --",
          "]]",
          "${a}",
          "null");

  @Test
  void keysMatchExactly() {
    String operation = createUniqueString();
    assertDistinct(CONFUSABLE_STRINGS.stream().map(key -> new RecordId(operation, "", key)));
  }

  @Test
  void scopesMatchExactly() {
    String key = createUniqueString();
    assertDistinct(
        Stream.concat(CONFUSABLE_STRINGS.stream(), Stream.of("", " "))
            .map(scope -> new RecordId("contract", scope, key)));
  }

  @Test
  void operationsMatchExactly() {
    String key = createUniqueString();
    assertDistinct(CONFUSABLE_STRINGS.stream().map(operation -> new RecordId(operation, "", key)));
  }

  @ParameterizedTest
  @ValueSource(strings = {":", "|", "/", "", "\\:", "1:"})
  void idComponentsAreNotAmbiguouslyConcatenated(String separator) {
    String operation = createUniqueString();
    assertDistinct(
        Stream.of(
            new RecordId(operation, "a" + separator + "b", "c"),
            new RecordId(operation, "a", "b" + separator + "c"),
            new RecordId(operation + separator + "a", "b", "c"),
            new RecordId(operation, "", "a" + separator + "b" + separator + "c"),
            new RecordId(operation + separator + "a" + separator + "b", "", "c")));
  }

  @Test
  void maxLengthIdsAreNotTruncated() {
    String operation = createUniqueString() + "\u4e2d".repeat(218);
    String wide = "\ud83d\ude00".repeat(255);
    String other = "\ud83d\ude00".repeat(254) + "\ud83d\ude01";
    assertDistinct(
        Stream.of(
            new RecordId(operation + "a", wide, wide),
            new RecordId(operation + "b", wide, wide),
            new RecordId(operation + "a", other, wide),
            new RecordId(operation + "a", wide, other)));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 256, 65_536, 4 * 1024 * 1024})
  void storesBinaryOutcome(int size) {
    byte[] outcome = new byte[size];
    new Random(size).nextBytes(outcome);
    assertOutcomeRoundTrips(outcome);
  }

  /** A driver that escapes these bytes doubles the size of its packet. */
  @Test
  void storesMaxSizeOutcomeOfZeroBytes() {
    assertOutcomeRoundTrips(new byte[4 * 1024 * 1024]);
  }

  @Test
  void completesSeveralMaxSizeOutcomesInOneList() {
    List<Claim> claims = createUniqueClaims(5);
    byte[] outcome = new byte[4 * 1024 * 1024];
    Arrays.fill(outcome, (byte) 'x');
    assertThat(claimAll(claims)).containsOnly(FIRST_ATTEMPT);

    List<Completion> completions =
        claims.stream()
            .map(claim ->
                new Completion(
                    claim.id(), claim.owner(), RecordStatus.COMPLETED, outcome, LONG_DURATION))
            .toList();
    assertThat(completeAll(completions)).containsOnly(Ack.DONE);
    assertThat(Arrays.mismatch(getRecord(claims.get(4).id()).outcome(), outcome)).isEqualTo(-1);
  }

  @Test
  void storesAsciiTraceIdOf64Characters() {
    String trace = "'\"\\:|,;{}%? ".repeat(5) + "end ";
    Claim claim =
        acquireClaim(
            new Claim(
                createUniqueId(),
                createRequestHash(1),
                7,
                RecordStatus.RUNNING,
                LONG_DURATION,
                LONG_DURATION,
                trace));

    assertThat(complete(createCompletion(claim, LONG_DURATION))).isEqualTo(Ack.DONE);
    assertThat(getRecord(claim.id()).traceId()).isEqualTo(trace);
  }

  @Test
  void emptyListsReturnEmptyResults() {
    assertThat(store().claim(List.of())).isEmpty();
    assertThat(store().complete(List.of())).isEmpty();
    assertThat(store().renew(List.of())).isEmpty();
    assertThat(store().find(List.of())).isEmpty();
  }

  @Test
  void longListsReturnResultsInOrder() {
    assertDistinct(Stream.generate(StoreContractSupport::createUniqueId).limit(2_500));
  }

  @Test
  void claimReturnsOneResultPerItem() {
    Claim live = acquireClaim(createRunningClaim(createUniqueId()));
    Claim resent = acquireClaim(createRunningClaim(createUniqueId()));
    Claim expired =
        acquireClaim(
            createClaim(createUniqueId(), 1, RecordStatus.RUNNING, SHORT_DURATION, SHORT_DURATION));
    awaitRecordExpiry(expired.id());

    List<ClaimResult> results =
        claimAll(
            List.of(
                createRunningClaim(createCompletedClaim(RecordStatus.COMPLETED, "done").id()),
                createRunningClaim(createUniqueId()),
                createRunningClaim(createCompletedClaim(RecordStatus.RELEASED, "").id()),
                createRunningClaim(live.id()),
                createRunningClaim(createExpiredClaim(RecordStatus.RUNNING).id()),
                resent,
                createRunningClaim(createExpiredClaim(RecordStatus.HELD).id()),
                createRunningClaim(expired.id())));

    assertThat(getFoundRecord(results.get(0)).outcome()).asString(UTF_8).isEqualTo("done");
    assertThat(results.get(1)).isEqualTo(FIRST_ATTEMPT);
    assertThat(results.get(2)).isEqualTo(SECOND_ATTEMPT);
    assertThat(getFoundRecord(results.get(3)).owner()).isEqualTo(live.owner());
    assertThat(results.get(4)).isEqualTo(TAKEOVER);
    assertThat(results.get(5)).isEqualTo(FIRST_ATTEMPT);
    assertThat(getFoundRecord(results.get(6)).status()).isEqualTo(RecordStatus.HELD);
    assertThat(results.get(7)).isEqualTo(FIRST_ATTEMPT);
  }

  @Test
  void renewCompleteAndFindReturnOneResultPerItem() {
    Claim absent = createRunningClaim(createUniqueId());
    Claim owner = acquireClaim(createRunningClaim(createUniqueId()));
    Claim nonOwner = createRunningClaim(acquireClaim(createRunningClaim(createUniqueId())).id());
    Claim completed = createCompletedClaim(RecordStatus.COMPLETED, "done");
    Claim releasing = acquireClaim(createRunningClaim(createUniqueId()));
    List<Claim> claims = List.of(absent, owner, nonOwner, completed, releasing);

    assertThat(renewAll(claims)).containsExactly(Ack.LOST, Ack.DONE, Ack.LOST, Ack.LOST, Ack.DONE);
    assertThat(
            completeAll(
                List.of(
                    createCompletion(absent, LONG_DURATION),
                    createCompletion(owner, RecordStatus.FAILED, "declined"),
                    createCompletion(nonOwner, LONG_DURATION),
                    createCompletion(completed, RecordStatus.COMPLETED, "done"),
                    createCompletion(releasing, RecordStatus.RELEASED, ""))))
        .containsExactly(Ack.LOST, Ack.DONE, Ack.LOST, Ack.DONE, Ack.DONE);
    assertThat(store().find(claims.stream().map(Claim::id).toList()))
        .map(record -> record.map(found -> found.status().name()).orElse("none"))
        .containsExactly("none", "FAILED", "RUNNING", "COMPLETED", "RELEASED");
  }

  @Test
  void leaseAndTtlApplyPerItem() {
    Claim longLease = createRunningClaim(createUniqueId());
    Claim shortLease =
        createClaim(createUniqueId(), 1, RecordStatus.RUNNING, SHORT_DURATION, LONG_DURATION);
    Claim expiring = createRunningClaim(createUniqueId());
    Claim withoutTtl = createRunningClaim(createUniqueId());
    assertThat(claimAll(List.of(longLease, shortLease, expiring, withoutTtl)))
        .containsOnly(FIRST_ATTEMPT);
    awaitLeaseExpiry(shortLease.id());

    assertThat(renewAll(List.of(shortLease, longLease))).containsOnly(Ack.DONE);
    assertThat(
            completeAll(
                List.of(
                    createCompletion(expiring, SHORT_DURATION),
                    createCompletion(withoutTtl, null))))
        .containsOnly(Ack.DONE);
    awaitLeaseExpiry(shortLease.id());
    awaitRecordExpiry(expiring.id());

    assertThat(getRecord(longLease.id()).leaseAlive()).isTrue();
    assertThat(getRecord(withoutTtl.id()).status()).isEqualTo(RecordStatus.COMPLETED);
  }

  private void assertOutcomeRoundTrips(byte[] outcome) {
    Claim claim = acquireClaim(createRunningClaim(createUniqueId()));
    Completion completion =
        new Completion(
            claim.id(), claim.owner(), RecordStatus.COMPLETED, outcome.clone(), LONG_DURATION);
    assertThat(complete(completion)).isEqualTo(Ack.DONE);

    for (StoredRecord record :
        List.of(getRecord(claim.id()), getFoundRecord(claim(createRunningClaim(claim.id()))))) {
      assertThat(Arrays.mismatch(record.outcome(), outcome))
          .as("index of the first mismatched byte")
          .isEqualTo(-1);
    }
  }

  /** Claims, renews and completes each id, and asserts that each stores a separate outcome. */
  private void assertDistinct(Stream<RecordId> distinct) {
    List<RecordId> ids = distinct.toList();
    List<Claim> claims = ids.stream().map(StoreContractSupport::createRunningClaim).toList();
    List<String> outcomes = IntStream.range(0, ids.size()).mapToObj(Integer::toString).toList();
    List<Completion> completions =
        IntStream.range(0, ids.size())
            .mapToObj(i -> createCompletion(claims.get(i), RecordStatus.COMPLETED, outcomes.get(i)))
            .toList();

    assertThat(claimAll(claims)).containsOnly(FIRST_ATTEMPT);
    assertThat(renewAll(claims)).containsOnly(Ack.DONE);
    assertThat(completeAll(completions)).containsOnly(Ack.DONE);
    assertThat(store().find(ids))
        .map(record -> new String(record.orElseThrow().outcome(), UTF_8))
        .isEqualTo(outcomes);
    assertThat(claimAll(ids.stream().map(StoreContractSupport::createRunningClaim).toList()))
        .map(result -> new String(getFoundRecord(result).outcome(), UTF_8))
        .isEqualTo(outcomes);
  }
}
