package dev.idempotency.jdbc;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The statements of a {@link JdbcDialect}. Each claim or completion is one statement. Times are
 * integers, and no condition is used as a value, because vendors differ in date arithmetic and some
 * have no boolean type.
 */
final class StandardSqlStatements implements SqlStatements {

  private static final String SELECT =
      """
      SELECT id,
             CASE WHEN expires_at <= {now} THEN 1 ELSE 0 END,
             CASE WHEN lease_until > {now} THEN 1 WHEN lease_until IS NOT NULL THEN 0 END,
             status, request_hash, owner_token, attempt, created_at, trace_id, outcome,
             expires_at - {now}
      FROM {table} {hint}
      WHERE id IN ({ids})\
      """;

  private static final String INSERT =
      """
      INSERT INTO {table} (id, operation, scope, idempotency_key, request_hash, status, owner_token,
                           attempt, lease_until, expires_at, created_at, trace_id)
      VALUES (?, ?, ?, ?, ?, ?, ?, 1, {now} + ?, {now} + ?, {now}, ?)\
      """;

  private static final String TAKE_OVER_EXPIRED =
      """
      UPDATE {table}
      SET request_hash = ?, status = ?, owner_token = ?, attempt = 1, outcome = NULL,
          lease_until = {now} + ?, expires_at = {now} + ?, created_at = {now}, trace_id = ?
      WHERE id = ? AND owner_token = ? AND expires_at <= {now}\
      """;

  private static final String TAKE_OVER =
      """
      UPDATE {table}
      SET request_hash = ?, status = ?, owner_token = ?, attempt = ?, outcome = NULL,
          lease_until = {now} + ?, expires_at = {now} + ?
      WHERE id = ? AND owner_token = ?
        AND (status = 'RELEASED'
             OR status = 'RUNNING' AND (lease_until IS NULL OR lease_until <= {now}))\
      """;

  private static final String AND_UNEXPIRED = " AND (expires_at IS NULL OR expires_at > {now})";

  private static final String RENEW =
      """
      UPDATE {table} SET lease_until = {now} + ?, expires_at = {now} + ?
      WHERE id = ? AND owner_token = ? AND lease_until IS NOT NULL\
      """
          + AND_UNEXPIRED;

  private static final String COMPLETE =
      """
      UPDATE {table}
      SET status = ?, outcome = ?, lease_until = NULL,
          expires_at = CASE WHEN expires_at BETWEEN {now} + ? AND {now} + ? THEN expires_at
                            ELSE {now} + ? END
      WHERE id = ? AND owner_token = ?\
      """;

  private static final String DELETE = "DELETE FROM {table} WHERE id = ?";

  private static final String LIST =
      "SELECT id, scope, idempotency_key FROM {table} {hint} WHERE operation = ?";

  private static final String AND_HELD =
      " AND expires_at IS NULL AND status = 'HELD' AND (lease_until IS NULL OR lease_until <= {now})";

  private static final String SELECT_EXPIRED =
      """
      SELECT id, expires_at FROM {table} {hint}
      WHERE expires_at >= ? AND expires_at <= {now}
      ORDER BY expires_at\
      """;

  private static final String DELETE_EXPIRED =
      "DELETE FROM {table} WHERE id IN ({ids}) AND expires_at <= {now}";

  private static final String COUNT_EXPIRED =
      "SELECT COUNT(*) FROM {table} {hint} WHERE expires_at <= {now}";

  private final JdbcDialect dialect;
  private final String table;

  StandardSqlStatements(JdbcDialect dialect, String table) {
    this.dialect = dialect;
    this.table = table;
  }

  @Override
  public BoundSql select(List<? extends RowParameters> rows) {
    return bindIds(SELECT, rows);
  }

  /** Unlike in the built-in dialects, a duplicate key is an error of this statement. */
  @Override
  public BoundSql insert(List<ClaimParameters> claims) {
    return bind(INSERT, claims.getFirst().getInsertValues());
  }

  @Override
  public BoundSql takeOver(List<ClaimParameters> claims) {
    ClaimParameters claim = claims.getFirst();
    if (claim.getAttempt() == 1) {
      return bind(
          TAKE_OVER_EXPIRED,
          claim.getRequestHash(),
          claim.getStatus(),
          claim.getOwner(),
          claim.getLease(),
          claim.getTtlWithMargin(),
          BoundSql.toNullableText(claim.getTraceId()),
          claim.getId(),
          claim.getPreviousOwner());
    }
    return bind(
        TAKE_OVER,
        claim.getRequestHash(),
        claim.getStatus(),
        claim.getOwner(),
        claim.getAttempt(),
        claim.getLease(),
        claim.getTtlWithMargin(),
        claim.getId(),
        claim.getPreviousOwner());
  }

  @Override
  public BoundSql renew(List<ClaimParameters> claims) {
    ClaimParameters claim = claims.getFirst();
    return bind(RENEW, claim.getLease(), claim.getTtlWithMargin(), claim.getId(), claim.getOwner());
  }

  @Override
  public BoundSql complete(List<CompletionParameters> completions) {
    return bindCompletion(COMPLETE + AND_UNEXPIRED, completions.getFirst());
  }

  @Override
  public BoundSql completeInTransaction(List<CompletionParameters> completions) {
    return bindCompletion(COMPLETE, completions.getFirst());
  }

  @Override
  public BoundSql delete(RowParameters row) {
    return bindIds(DELETE, List.of(row));
  }

  @Override
  public BoundSql listAll(String operation, long limit) {
    return bindList(AND_UNEXPIRED, operation, limit);
  }

  @Override
  public BoundSql listHeld(String operation, long limit) {
    return bindList(AND_HELD, operation, limit);
  }

  @Override
  public BoundSql selectExpired(long minExpiry) {
    return addRowLimit(bind(SELECT_EXPIRED, minExpiry), PURGE_BATCH_SIZE);
  }

  @Override
  public BoundSql lockExpired(List<RowParameters> rows) {
    throw new UnsupportedOperationException("Standard SQL cannot skip locked rows");
  }

  @Override
  public BoundSql deleteExpired(List<RowParameters> rows) {
    return bindIds(DELETE_EXPIRED, rows);
  }

  @Override
  public BoundSql countExpired() {
    return bind(COUNT_EXPIRED);
  }

  private BoundSql bindCompletion(String template, CompletionParameters completion) {
    return bind(
        template,
        completion.getStatus(),
        completion.getOutcome(),
        completion.getTtl(),
        completion.getTtlWithMargin(),
        completion.getTtl(),
        completion.getId(),
        completion.getOwner());
  }

  /** A FETCH clause requires a positive row count. */
  private BoundSql bindList(String condition, String operation, long limit) {
    return limit == 0
        ? bind(LIST + " AND 1 = 0", operation)
        : addRowLimit(bind(LIST + condition + " ORDER BY id", operation), limit);
  }

  private BoundSql addRowLimit(BoundSql query, long rowCount) {
    return new BoundSql(dialect.addRowLimit(query.text(), rowCount), query.values());
  }

  private BoundSql bindIds(String template, List<? extends RowParameters> rows) {
    return bind(
        template.replace("{ids}", String.join(", ", Collections.nCopies(rows.size(), "?"))),
        rows.stream().map(RowParameters::getId).toArray());
  }

  /** Replaces the table last, because a schema name may contain a placeholder's text. */
  private BoundSql bind(String template, @Nullable Object... values) {
    return new BoundSql(
        template
            .replace("{now}", "(" + dialect.getCurrentTimeExpression() + ")")
            .replace("{hint}", dialect.getReadHint())
            .replace("{table}", table),
        Arrays.asList(values));
  }
}
