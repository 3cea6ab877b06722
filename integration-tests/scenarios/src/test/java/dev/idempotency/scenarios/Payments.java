package dev.idempotency.scenarios;

import dev.idempotency.Idempotent;
import dev.idempotency.IdempotentBatch;
import dev.idempotency.Mode;
import dev.idempotency.NotHashed;
import dev.idempotency.OnDuplicate;
import dev.idempotency.OnUncertain;
import jakarta.validation.constraints.Positive;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.validation.annotation.Validated;

/** Has one method per annotation variant. Each test passes the method body as {@code work}. */
@Validated
class Payments {

  @Idempotent(key = "#key", replayFor = CardDeclined.class, unless = "#result == 'busy'")
  @Transactional
  public String charge(String key, int amount, @NotHashed Callable<String> work) {
    return callUnchecked(work);
  }

  @Idempotent(key = "#key")
  @Transactional
  public String refund(String key, int amount, @NotHashed Callable<String> work) {
    return callUnchecked(work);
  }

  @Idempotent(key = "#key")
  @Transactional
  public void notifyPaid(String key, @NotHashed Callable<String> work) {
    callUnchecked(work);
  }

  @Idempotent(key = "#key", maxWait = "300ms")
  @Transactional
  public String chargeWithShortMaxWait(String key, @NotHashed Callable<String> work) {
    return callUnchecked(work);
  }

  @Idempotent(key = "#key")
  @Transactional(propagation = Propagation.REQUIRES_NEW)
  public String chargeInNewTransaction(String key, @NotHashed Callable<String> work) {
    return callUnchecked(work);
  }

  @Idempotent(key = "#key", replayFor = CardDeclined.class, unless = "#result == 'busy'")
  public String chargeWithoutTransaction(String key, int amount, @NotHashed Callable<String> work) {
    return callUnchecked(work);
  }

  @Idempotent(key = "#key", mode = Mode.LEASED, lease = "1s")
  public String chargeLeased(String key, @NotHashed Callable<String> work) {
    return callUnchecked(work);
  }

  @Idempotent(key = "#key", mode = Mode.LEASED, lease = "1s")
  @Transactional
  public String chargeLeasedInTransaction(String key, @NotHashed Callable<String> work) {
    return callUnchecked(work);
  }

  @Idempotent(
      key = "#key",
      onUncertain = OnUncertain.HOLD,
      lease = "1s",
      retryFor = CardDeclined.class)
  public String sendMail(String key, @Positive int copies, @NotHashed Callable<String> work) {
    return callUnchecked(work);
  }

  @Idempotent(key = "#key", onDuplicate = OnDuplicate.REJECT)
  public String chargeRejectingDuplicates(String key, @NotHashed Callable<String> work) {
    return callUnchecked(work);
  }

  @Idempotent(key = "#key", scope = "#tenant")
  public String chargeInScope(String tenant, String key, @NotHashed Callable<String> work) {
    return callUnchecked(work);
  }

  @Idempotent(key = "#key", ttl = "300ms")
  public String chargeWithShortTtl(String key, @NotHashed Callable<String> work) {
    return callUnchecked(work);
  }

  @Idempotent(key = "#key")
  @Transactional
  public Object chargeReturningObject(String key, @NotHashed Callable<Object> work) {
    return callUnchecked(work);
  }

  /** Declares {@code Exception}, because a proxy wraps an undeclared checked exception. */
  @Idempotent(key = "#key")
  @Transactional
  public String chargeThrowingChecked(String key, @NotHashed Callable<String> work)
      throws Exception {
    return work.call();
  }

  @Idempotent(key = "#key", ttl = "1s")
  @Transactional
  public void notifyWithShortTtl(String key, @NotHashed Callable<String> work) {
    callUnchecked(work);
  }

  @IdempotentBatch(key = "#item.id")
  @Transactional
  public void countEvents(List<Event> events, @NotHashed Consumer<List<Event>> work) {
    work.accept(events);
  }

  @IdempotentBatch(key = "#item.id", maxWait = "300ms")
  public void countEventsWithoutTransaction(
      List<Event> events, @NotHashed Consumer<List<Event>> work) {
    work.accept(events);
  }

  record Event(String id, int amount) {}

  static <T> T callUnchecked(Callable<T> work) {
    try {
      return work.call();
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }

  static class CardDeclined extends RuntimeException {

    final int code;

    CardDeclined(int code) {
      super("Declined with " + code);
      this.code = code;
    }
  }
}
