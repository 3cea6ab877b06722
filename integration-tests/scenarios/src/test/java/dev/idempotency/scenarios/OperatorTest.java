package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Idempotency;
import dev.idempotency.Idempotent;
import dev.idempotency.Operator;
import dev.idempotency.Operator.RecordView;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.test.TestRecords;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.transaction.annotation.Transactional;

class OperatorTest {

  private static final String SEND_MAIL = Payments.class.getName() + ".sendMail";
  private static final String CHARGE = Payments.class.getName() + ".chargeWithoutTransaction";

  private final String key = TestApplication.createKey();

  @ParameterizedTest
  @EnumSource
  void listsHeldRecordUntilSettled(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();
    Operator operator = environment.getSecondApp().getBean(Operator.class);
    String sent = createHeldRecord(payments, key + "/sent");
    String unsent = createHeldRecord(payments, key + "/unsent");
    assertThat(operator.held(1000)).extracting(RecordView::key).contains(sent, unsent);

    operator.settle(SEND_MAIL, "", sent, true);
    operator.settle(SEND_MAIL, "", unsent, false);

    assertThat(operator.held(SEND_MAIL, 1000))
        .extracting(RecordView::key)
        .doesNotContain(sent, unsent);
    assertThatExceptionOfType(ResultUnavailableException.class)
        .isThrownBy(() -> payments.sendMail(sent, 1, FAIL_IF_CALLED));
    assertThat(payments.sendMail(unsent, 1, () -> "again")).isEqualTo("again");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> operator.settle(SEND_MAIL, "", unsent, false))
        .withMessageContaining("not held");
  }

  @ParameterizedTest
  @EnumSource
  void forgetSucceedsOnlyAfterCallCompletes(StoreEnvironment environment) throws Exception {
    Payments payments = environment.getApp().getPayments();
    Operator operator = environment.getSecondApp().getBean(Operator.class);
    BlockingCallable running =
        BlockingCallable.startBlocked(
            body -> payments.chargeWithoutTransaction(key, 1, body), () -> "first");

    assertThatExceptionOfType(RequestInProgressException.class)
        .isThrownBy(() -> operator.forget(CHARGE, "", key));
    running.releaseAndGetResult();
    RecordView record = operator.find(CHARGE, "", key).orElseThrow();
    assertThat(record.status()).isEqualTo("COMPLETED");
    assertThat(record.expiresIn()).isBetween(Duration.ofHours(23), Duration.ofHours(25));

    assertThat(operator.forget(CHARGE, "", key)).isPresent();
    await()
        .untilAsserted(() -> {
          environment.getApp().getBean(Operator.class).forget(CHARGE, "", key);
          assertThat(payments.chargeWithoutTransaction(key, 2, () -> "second")).isEqualTo("second");
        });
  }

  @Test
  void operationsReportEffectiveSettings() {
    Operator operator = StoreEnvironment.H2.getApp().getBean(Operator.class);

    assertThat(operator.operations())
        .filteredOn(operation -> operation.name().equals(SEND_MAIL))
        .singleElement()
        .satisfies(mail -> {
          assertThat(mail.guarantee()).startsWith("leased");
          assertThat(mail.lease()).hasSeconds(1);
          assertThat(mail.ttl()).hasHours(24);
        });
    assertThatIllegalArgumentException().isThrownBy(() -> operator.find("unknown", "", key));
  }

  @ParameterizedTest
  @EnumSource
  void testRecordsAdvancesTimeAndClearsRecords(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();
    try (TestApplication isolatedApp = environment.builder().withOnly(TokenService.class).start()) {
      TestRecords records = TestRecords.of(isolatedApp.getBean(Idempotency.class));
      TokenService tokenService = isolatedApp.getBean(TokenService.class);
      payments.chargeWithoutTransaction(key, 1, () -> "other operation");
      UUID first = tokenService.issueToken(key);

      records.advance(Duration.ofHours(23));
      assertThat(tokenService.issueToken(key)).isEqualTo(first);
      records.advance(Duration.ofHours(2));
      UUID second = tokenService.issueToken(key);
      records.clear();

      assertThat(List.of(first, second, tokenService.issueToken(key))).doesNotHaveDuplicates();
      assertThat(payments.chargeWithoutTransaction(key, 1, FAIL_IF_CALLED))
          .isEqualTo("other operation");
    }
  }

  static class TokenService {
    @Idempotent(key = "#key")
    @Transactional
    public UUID issueToken(String key) {
      return UUID.randomUUID();
    }
  }

  private static String createHeldRecord(Payments payments, String key) {
    assertThatThrownBy(() ->
            payments.sendMail(
                key,
                1,
                () -> {
                  throw new IOException("reset");
                }))
        .hasMessageContaining("reset");
    return key;
  }
}
