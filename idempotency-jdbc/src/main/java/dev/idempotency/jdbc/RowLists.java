package dev.idempotency.jdbc;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds the SQL fragments whose length depends on the number of rows. */
final class RowLists {

  private RowLists() {}

  /** Returns {@code ?, ?, ...} with the id of each row. */
  static BoundSql joinIds(List<? extends RowParameters> rows) {
    return joinRows("?", rows, row -> List.of(row.getId()));
  }

  /** Returns one comma-separated copy of {@code rowText} per row. */
  static <T> BoundSql joinRows(
      String rowText, List<T> rows, Function<T, List<@Nullable Object>> getValues) {
    List<@Nullable Object> values = new ArrayList<>();
    rows.forEach(row -> values.addAll(getValues.apply(row)));
    return new BoundSql(String.join(", ", Collections.nCopies(rows.size(), rowText)), values);
  }

  /**
   * Returns {@code CASE id WHEN ? THEN ? ... END}, or {@code ?} if all rows have the same value.
   */
  static <T extends RowParameters> BoundSql selectById(
      List<T> rows, Function<T, @Nullable Object> getValue) {
    Object first = getValue.apply(rows.getFirst());
    if (rows.size() == 1
        || rows.stream().allMatch(row -> Objects.deepEquals(first, getValue.apply(row)))) {
      return new BoundSql("?", Collections.singletonList(first));
    }
    List<@Nullable Object> values = new ArrayList<>(2 * rows.size());
    for (T row : rows) {
      values.add(row.getId());
      values.add(getValue.apply(row));
    }
    return new BoundSql("CASE id" + " WHEN ? THEN ?".repeat(rows.size()) + " END", values);
  }
}
