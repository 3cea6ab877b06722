package dev.idempotency.spring.internal.options;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.OperationOptions;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.format.annotation.DurationFormat.Style;
import org.springframework.format.datetime.standard.DurationFormatterUtils;
import org.springframework.util.StringUtils;
import org.springframework.util.unit.DataSize;

/** Parses the textual options of annotations and properties. */
public final class OptionParser {

  private static final Pattern NO_UNIT = Pattern.compile("[+-]?0*[1-9]\\d*");

  /** An upper-case M outside the time part of an ISO 8601 duration, which commonly means months. */
  private static final Pattern MONTHS = Pattern.compile("\\h*[+-]?(\\d+\\h*M\\h*|(?i:P[^T]*M.*))");

  private static final Pattern SPACING = Pattern.compile("^\\h+|(?<=\\d)\\h+(?=\\p{Alpha})|\\h+$");

  private OptionParser() {}

  /** Applies each annotation attribute that is not blank to {@code options}. */
  public static void apply(
      OperationOptions options,
      @Nullable String ttl,
      @Nullable String lease,
      @Nullable String maxWait,
      @Nullable String store) {
    apply(options, "", ttl, lease, maxWait, store);
  }

  /**
   * Applies each value that is not blank to {@code options}. Error messages prepend {@code prefix}
   * to the option's name.
   */
  public static void apply(
      OperationOptions options,
      String prefix,
      @Nullable String ttl,
      @Nullable String lease,
      @Nullable String maxWait,
      @Nullable String store) {
    if (StringUtils.hasText(ttl)) {
      options.ttl(normalizeText(ttl).equals("NEVER") ? null : parseDuration(prefix + "ttl", ttl));
    }
    if (StringUtils.hasText(lease)) {
      options.lease(parseDuration(prefix + "lease", lease));
    }
    if (StringUtils.hasText(maxWait)) {
      options.maxWait(parseDuration(prefix + "max-wait", maxWait));
    }
    if (StringUtils.hasText(store)) {
      options.store(store.strip());
    }
  }

  /**
   * Parses a duration in Boot's style. Rejects a number without a unit, which Boot reads as
   * milliseconds, and {@code 1M}, which Boot reads as a minute.
   */
  public static Duration parseDuration(String option, String text) {
    String normalized = normalizeText(text);
    String fix =
        "Use an integer and a unit (ms, s, m, h or d), as in 24h, or ISO 8601, as in PT24H.";
    if (NO_UNIT.matcher(normalized).matches()) {
      throw new IdempotencyConfigurationException(
          "The %s '%s' has no unit.".formatted(option, text), fix);
    }
    if (MONTHS.matcher(text.strip()).matches()) {
      throw new IdempotencyConfigurationException(
          "The %s '%s' is ambiguous: M can mean minutes or months, and months have no fixed length."
              .formatted(option, text),
          "Write minutes with a lower-case m, as in 1m, and months in days, as in 30d.");
    }
    try {
      return DurationFormatterUtils.parse(
          normalized, normalized.contains("P") ? Style.ISO8601 : Style.SIMPLE);
    } catch (IllegalArgumentException _) {
      throw new IdempotencyConfigurationException(
          "The %s '%s' is not a duration.".formatted(option, text), fix);
    }
  }

  /** Parses a case-insensitive size. MB and MiB are equivalent. Rejects a number without a unit. */
  public static long parseBytes(String option, String text) {
    String normalized = normalizeText(text).replace("IB", "B");
    try {
      if (normalized.endsWith("B")) {
        return DataSize.parse(normalized).toBytes();
      }
    } catch (IllegalArgumentException | ArithmeticException _) {
      throw createSizeException(option, text);
    }
    throw createSizeException(option, text);
  }

  private static IdempotencyConfigurationException createSizeException(String option, String text) {
    return new IdempotencyConfigurationException(
        "The %s '%s' is not a size.".formatted(option, text),
        "Use an integer and a unit (B, KB, MB or GB), as in 4MB.");
  }

  private static String normalizeText(String text) {
    return SPACING.matcher(text.strip()).replaceAll("").toUpperCase(Locale.ROOT);
  }
}
