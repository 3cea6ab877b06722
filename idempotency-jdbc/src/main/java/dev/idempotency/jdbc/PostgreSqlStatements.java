package dev.idempotency.jdbc;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Binds the arguments of the statements in {@link PostgreSqlText}. */
final class PostgreSqlStatements implements SqlStatements {

  private final SqlBinder binder;

  PostgreSqlStatements(String table) {
    binder = new SqlBinder(table);
  }

  @Override
  public BoundSql select(List<? extends RowParameters> rows) {
    return rows.size() == 1
        ? binder.bind(PostgreSqlText.SELECT_ONE, rows.getFirst().getId())
        : bindIds(PostgreSqlText.SELECT_MANY, rows);
  }

  @Override
  public BoundSql insert(List<ClaimParameters> claims) {
    if (claims.size() == 1) {
      return binder.bind(PostgreSqlText.INSERT_ONE, claims.getFirst().getInsertValues());
    }
    return binder.bind(
        PostgreSqlText.INSERT_MANY,
        toBinaryArray(claims, ClaimParameters::getId),
        toTextArray(claims, ClaimParameters::getOperation),
        toTextArray(claims, ClaimParameters::getScope),
        toTextArray(claims, ClaimParameters::getKey),
        toBinaryArray(claims, ClaimParameters::getRequestHash),
        toTextArray(claims, ClaimParameters::getStatus),
        toLongArray(claims, ClaimParameters::getOwner),
        toLongArray(claims, ClaimParameters::getLease),
        toLongArray(claims, ClaimParameters::getTtlWithMargin),
        toTextArray(claims, ClaimParameters::getTraceId));
  }

  BoundSql insertWithTimeout(ClaimParameters claim) {
    return binder.bind(PostgreSqlText.INSERT_ONE_WITH_TIMEOUT, claim.getInsertValues());
  }

  BoundSql completeWithTimeout(CompletionParameters completion) {
    return bindCompletion(PostgreSqlText.COMPLETE_ONE_WITH_TIMEOUT, completion);
  }

  BoundSql insertUnlessLocked(ClaimParameters claim) {
    @Nullable Object[] insertValues = claim.getInsertValues();
    @Nullable Object[] arguments = Arrays.copyOf(insertValues, insertValues.length + 1);
    arguments[insertValues.length] = claim.getMapKey().getLong();
    return binder.bind(PostgreSqlText.INSERT_UNLESS_LOCKED, arguments);
  }

  BoundSql appendReturningTable(BoundSql claim) {
    return new BoundSql(
        claim.text() + ' ' + binder.bind(PostgreSqlText.RETURNING_TABLE).text(), claim.values());
  }

  BoundSql lock(ClaimParameters claim) {
    return binder.bind(PostgreSqlText.LOCK, claim.getMapKey().getLong());
  }

  BoundSql lockAndSelect(ClaimParameters claim) {
    return binder.bind(PostgreSqlText.LOCK_AND_SELECT, claim.getMapKey().getLong(), claim.getId());
  }

  BoundSql insertCompleted(ClaimParameters claim, CompletionParameters completion) {
    return binder.bind(
        PostgreSqlText.INSERT_COMPLETED,
        claim.getId(),
        claim.getOperation(),
        claim.getScope(),
        claim.getKey(),
        claim.getRequestHash(),
        completion.getStatus(),
        claim.getOwner(),
        completion.getTtl(),
        BoundSql.toNullableText(claim.getTraceId()),
        completion.getOutcome());
  }

  @Override
  public BoundSql takeOver(List<ClaimParameters> claims) {
    return binder.bind(
        PostgreSqlText.TAKE_OVER,
        toBinaryArray(claims, ClaimParameters::getId),
        toBinaryArray(claims, ClaimParameters::getRequestHash),
        toTextArray(claims, ClaimParameters::getStatus),
        toLongArray(claims, ClaimParameters::getOwner),
        toLongArray(claims, ClaimParameters::getAttempt),
        toLongArray(claims, ClaimParameters::getLease),
        toLongArray(claims, ClaimParameters::getTtlWithMargin),
        toTextArray(claims, ClaimParameters::getTraceId),
        toLongArray(claims, ClaimParameters::getPreviousOwner));
  }

  @Override
  public BoundSql renew(List<ClaimParameters> claims) {
    return binder.bind(
        PostgreSqlText.RENEW,
        toBinaryArray(claims, ClaimParameters::getId),
        toLongArray(claims, ClaimParameters::getOwner),
        toLongArray(claims, ClaimParameters::getLease),
        toLongArray(claims, ClaimParameters::getTtlWithMargin));
  }

  @Override
  public BoundSql complete(List<CompletionParameters> completions) {
    return completions.size() == 1
        ? bindCompletion(PostgreSqlText.COMPLETE_ONE_UNEXPIRED, completions.getFirst())
        : bindCompletions(PostgreSqlText.COMPLETE_MANY_UNEXPIRED, completions);
  }

  @Override
  public BoundSql completeInTransaction(List<CompletionParameters> completions) {
    return completions.size() == 1
        ? bindCompletion(PostgreSqlText.COMPLETE_ONE, completions.getFirst())
        : bindCompletions(PostgreSqlText.COMPLETE_MANY, completions);
  }

  BoundSql completeByUpsert(List<CompletionParameters> completions) {
    return binder.bind(
        PostgreSqlText.COMPLETE_BY_UPSERT,
        toBinaryArray(completions, CompletionParameters::getId),
        toLongArray(completions, CompletionParameters::getOwner),
        toTextArray(completions, CompletionParameters::getStatus),
        toBinaryArray(completions, CompletionParameters::getOutcome),
        toLongArray(completions, CompletionParameters::getTtl));
  }

  BoundSql deletePlaceholders(List<CompletionParameters> completions) {
    return bindIds(PostgreSqlText.DELETE_PLACEHOLDERS, completions);
  }

  @Override
  public BoundSql delete(RowParameters row) {
    return binder.bind(PostgreSqlText.DELETE, row.getId());
  }

  @Override
  public BoundSql listAll(String operation, long limit) {
    return binder.bind(PostgreSqlText.LIST_ALL, operation, limit);
  }

  @Override
  public BoundSql listHeld(String operation, long limit) {
    return binder.bind(PostgreSqlText.LIST_HELD, operation, limit);
  }

  @Override
  public BoundSql selectExpired(long minExpiry) {
    return binder.bind(PostgreSqlText.SELECT_EXPIRED, minExpiry, PURGE_BATCH_SIZE);
  }

  @Override
  public BoundSql lockExpired(List<RowParameters> rows) {
    return bindIds(PostgreSqlText.LOCK_EXPIRED, rows);
  }

  @Override
  public BoundSql deleteExpired(List<RowParameters> rows) {
    return bindIds(PostgreSqlText.DELETE_EXPIRED, rows);
  }

  @Override
  public BoundSql countExpired() {
    return binder.bind(PostgreSqlText.COUNT_EXPIRED);
  }

  private BoundSql bindIds(String sql, List<? extends RowParameters> rows) {
    return binder.bind(sql, toBinaryArray(rows, RowParameters::getId));
  }

  private BoundSql bindCompletion(String sql, CompletionParameters completion) {
    return binder.bind(
        sql,
        completion.getStatus(),
        completion.getOutcome(),
        completion.getTtl(),
        completion.getTtlWithMargin(),
        completion.getTtl(),
        completion.getId(),
        completion.getOwner());
  }

  private BoundSql bindCompletions(String sql, List<CompletionParameters> completions) {
    return binder.bind(
        sql,
        toBinaryArray(completions, CompletionParameters::getId),
        toLongArray(completions, CompletionParameters::getOwner),
        toTextArray(completions, CompletionParameters::getStatus),
        toBinaryArray(completions, CompletionParameters::getOutcome),
        toLongArray(completions, CompletionParameters::getTtl),
        toLongArray(completions, CompletionParameters::getTtlWithMargin));
  }

  private static <T> Object toBinaryArray(List<T> rows, Function<T, byte[]> getValue) {
    return rows.stream().map(getValue).toArray(byte[][]::new);
  }

  private static <T> Object toLongArray(List<T> rows, Function<T, @Nullable Long> getValue) {
    return rows.stream().map(getValue).toArray(Long[]::new);
  }

  private static <T> Object toTextArray(List<T> rows, Function<T, @Nullable String> getValue) {
    return rows.stream().map(getValue).toArray(String[]::new);
  }
}
