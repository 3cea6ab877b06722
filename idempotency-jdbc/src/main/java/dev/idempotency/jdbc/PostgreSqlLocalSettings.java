package dev.idempotency.jdbc;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The statements that apply transaction-local settings around one statement of the store.
 *
 * @param wrapper {@code before} and {@code after} as the text of a single request
 */
record PostgreSqlLocalSettings(List<String> before, List<String> after, StatementWrapper wrapper) {

  /**
   * A plan that was cached while the table was small would keep scanning it as it grows, and a
   * custom plan would be created for each length of array.
   */
  private static final String SET =
      """
      SELECT set_config('lock_timeout', '%s', true), set_config('enable_seqscan', 'off', true), \
      set_config('plan_cache_mode', 'force_generic_plan', true)\
      """;

  private static final String SAVE_AND_SET =
      """
      SELECT set_config('idempotency.lock_timeout', current_setting('lock_timeout'), true), \
      set_config('idempotency.enable_seqscan', current_setting('enable_seqscan'), true), \
      set_config('lock_timeout', '%s', true), set_config('enable_seqscan', 'off', true)\
      """;

  private static final String RESTORE =
      """
      SELECT set_config('lock_timeout', current_setting('idempotency.lock_timeout'), true), \
      set_config('enable_seqscan', current_setting('idempotency.enable_seqscan'), true)\
      """;

  static final PostgreSqlLocalSettings NONE = create(List.of(), List.of());

  /** For auto-commit mode. The settings end with the request's implicit transaction. */
  static final PostgreSqlLocalSettings AUTO_COMMIT =
      create(List.of(SET.formatted("250ms")), List.of());

  static final PostgreSqlLocalSettings AUTO_COMMIT_NO_WAIT =
      create(List.of(SET.formatted("5ms")), List.of());

  /** For the application's transaction, whose settings are restored afterwards. */
  static final PostgreSqlLocalSettings JOINED =
      create(List.of(SAVE_AND_SET.formatted("250ms")), List.of(RESTORE));

  /** Like {@link #JOINED}, with a savepoint so that the transaction survives a lock timeout. */
  static final PostgreSqlLocalSettings SAVEPOINT = JOINED.addSavepoint();

  static final PostgreSqlLocalSettings SAVEPOINT_NO_WAIT =
      create(List.of(SAVE_AND_SET.formatted("5ms")), List.of(RESTORE)).addSavepoint();

  /** Returns these settings inside an explicit transaction at READ COMMITTED. */
  PostgreSqlLocalSettings addTransaction() {
    return enclose("BEGIN ISOLATION LEVEL READ COMMITTED", "COMMIT");
  }

  private PostgreSqlLocalSettings addSavepoint() {
    return enclose("SAVEPOINT idempotency", "RELEASE SAVEPOINT idempotency");
  }

  private PostgreSqlLocalSettings enclose(String first, String last) {
    return create(
        Stream.concat(Stream.of(first), before.stream()).toList(),
        Stream.concat(after.stream(), Stream.of(last)).toList());
  }

  private static PostgreSqlLocalSettings create(List<String> before, List<String> after) {
    String prefix = before.stream().map(sql -> sql + "; ").collect(Collectors.joining());
    String suffix = after.stream().map(sql -> "; " + sql).collect(Collectors.joining());
    return new PostgreSqlLocalSettings(
        before, after, new StatementWrapper(prefix, suffix, before.size()));
  }
}
