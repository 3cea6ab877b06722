package dev.idempotency.torture;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TortureTest {

  @BeforeEach
  void requireFaketime() {
    assumeTrue(
        System.getenv("CI") != null || WorkerClock.canBeSkewed(), "faketime is not installed");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "REDIS"})
  void shortRunInjectsEveryFaultKindWithoutViolation(StoreVariant variant) throws Exception {
    TortureRun torture = new TortureRun(variant, variant.store, 1, Duration.ZERO, 1000, 7);
    TortureReport report = torture.runTransfers(torture.createOutputDirectory());

    assertThat(report.violations).as(() -> String.join("\n", report.formatDetails())).isEmpty();
    assertThat(report.transfers).hasSizeGreaterThanOrEqualTo(1000);
    assertThat(report.countRepeatedLargeResults()).isPositive();
    assertThat(report.stalls).as("stalls that the paused worker reported").isNotEmpty();
    assertThat(report.faults).extracting(InjectedFault::kind).contains(InjectedFault.Kind.values());
  }

  @Test
  @Tag("load")
  void shortPaymentRunResumesStepsWithoutViolation() throws Exception {
    TortureRun torture = new TortureRun(StoreVariant.POSTGRESQL, "jdbc", 1, Duration.ZERO, 300, 2);
    PaymentReport report = torture.runPayments(torture.createOutputDirectory());

    assertThat(report.violations).as(() -> String.join("\n", report.formatDetails())).isEmpty();
    assertThat(report.getRequestCount()).isGreaterThanOrEqualTo(300);
    assertThat(report.countResumedPayments()).isPositive();
  }
}
