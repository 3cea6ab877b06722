package dev.idempotency.benchmarks;

import org.jspecify.annotations.Nullable;

/** One line of the table, from its third column on. */
record ReportLine(String cells) {

  /** A line whose target is for the median of the per-iteration ratios. */
  static ReportLine ratio(String measure, Unit unit, Series library, Series other, Target target) {
    Series ratios = library.divideBy(other);
    return of(
        measure,
        unit.format(library.median()),
        unit.format(other.median()),
        Unit.RATIO.format(ratios.median()),
        ratios.formatInterquartileRange(Unit.RATIO),
        target.text(),
        target.formatStatus(ratios.median()));
  }

  /** A line whose target is for the median of {@code library}. */
  static ReportLine amount(
      String measure, Unit unit, Series library, @Nullable Series other, Target target) {
    return of(
        measure,
        unit.format(library.median()),
        other == null ? "" : unit.format(other.median()),
        "",
        library.values().size() == 1 ? "" : library.formatInterquartileRange(unit),
        target.text(),
        target.formatStatus(library.median()));
  }

  private static ReportLine of(String... cells) {
    return new ReportLine(String.join(" | ", cells));
  }
}
