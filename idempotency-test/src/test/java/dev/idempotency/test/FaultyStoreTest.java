package dev.idempotency.test;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.memory.MemoryStore;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Tests that the contract detects typical store defects. */
class FaultyStoreTest {

  @Test
  void detectsCompletionWithoutOwnerCheck() {
    StoreContract contract =
        new DelegatingStoreContract() {
          @Override
          public List<Ack> complete(List<Completion> completions) {
            Completion sent = completions.getFirst();
            long owner = getRecord(sent.id()).owner();
            return super.complete(
                List.of(
                    new Completion(sent.id(), owner, sent.status(), sent.outcome(), sent.ttl())));
          }
        };

    assertContractFails(contract::formerOwnerChangesNothingAfterATakeover);
  }

  @Test
  void detectsKeysThatIgnoreTrailingSpaces() {
    StoreContract contract =
        new DelegatingStoreContract() {
          @Override
          public List<ClaimResult> claim(List<Claim> claims) {
            return super.claim(claims.stream().map(FaultyStoreTest::stripKey).toList());
          }
        };

    assertContractFails(contract::keysMatchExactly);
  }

  @Test
  void detectsRenewalThatDoesNotRestartTtl() {
    StoreContract contract =
        new DelegatingStoreContract() {
          @Override
          public List<Ack> renew(List<Claim> claims) {
            return List.of(Ack.DONE);
          }
        };

    assertContractFails(contract::renewalCompletionAndTakeoverEachReplaceTheExpiry);
  }

  @Test
  void detectsNonAtomicClaim() {
    StoreContract contract =
        new DelegatingStoreContract() {
          @Override
          public List<ClaimResult> claim(List<Claim> claims) {
            boolean absent = find(claims.getFirst().id()).isEmpty();
            LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
            List<ClaimResult> results = super.claim(claims);
            return absent ? List.of(FIRST_ATTEMPT) : results;
          }
        };

    assertContractFails(contract::oneConcurrentClaimWinsNewKey);
  }

  @Test
  void detectsDeleteThatLeavesReleasedRecord() {
    StoreContract contract =
        new DelegatingStoreContract() {
          @Override
          public void delete(RecordId id) {
            super.delete(id);
            awaitRecordExpiry(id);
            complete(
                createCompletion(acquireClaim(createRunningClaim(id)), RecordStatus.RELEASED, ""));
          }
        };
    assertContractFails(contract::deleteOfAbsentRecordChangesNothing);
  }

  private static void assertContractFails(ThrowingCallable test) {
    assertThatThrownBy(test).isInstanceOf(AssertionError.class);
  }

  private static Claim stripKey(Claim claim) {
    RecordId id = new RecordId(claim.id().operation(), "", claim.id().key().stripTrailing());
    return new Claim(
        id, claim.requestHash(), claim.owner(), claim.status(), claim.lease(), claim.ttl(), null);
  }

  /** Runs the contract on itself: a correct store, of which each test overrides one method. */
  private abstract static class DelegatingStoreContract extends StoreContract
      implements IdempotencyStore {
    private final MemoryStore delegate = new MemoryStore(1_000, 1_000);

    @Override
    protected IdempotencyStore store() {
      return this;
    }

    @Override
    public List<ClaimResult> claim(List<Claim> claims) {
      return delegate.claim(claims);
    }

    @Override
    public List<Ack> complete(List<Completion> completions) {
      return delegate.complete(completions);
    }

    @Override
    public List<Ack> renew(List<Claim> claims) {
      return delegate.renew(claims);
    }

    @Override
    public List<Optional<StoredRecord>> find(List<RecordId> ids) {
      return delegate.find(ids);
    }

    @Override
    public List<RecordId> list(String operation, boolean heldOnly, int limit) {
      return delegate.list(operation, heldOnly, limit);
    }
  }
}
