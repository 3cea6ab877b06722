package dev.idempotency.spring.internal.options;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.idempotency.IdempotencyConfigurationException;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DurationParsingTest {

  @ParameterizedTest
  @ValueSource(strings = {"1M", " 12 M ", "+3M", "1M\u00a0", "P1M", "p1m", "P1Y2M", "P1M2DT3H"})
  void possibleMonthsAreRejected(String text) {
    assertThatExceptionOfType(IdempotencyConfigurationException.class)
        .isThrownBy(() -> OptionParser.parseDuration("idempotency.ttl", text))
        .withMessageContainingAll("idempotency.ttl", text, "ambiguous", "1m", "30d");
  }

  @ParameterizedTest
  @ValueSource(strings = {"1m", "1 m", "PT1M", "pt1m", "P0DT1M", "60S", "60000MS"})
  void unambiguousMinuteIsAccepted(String text) {
    assertThat(OptionParser.parseDuration("idempotency.ttl", text))
        .isEqualTo(Duration.ofMinutes(1));
  }
}
