package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.RowLists.joinIds;

import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The statements of H2. Each writes one record. Times come from the JVM's clock, because
 * CURRENT_TIMESTAMP is constant during a transaction.
 */
final class H2Statements implements SqlStatements {

  private static final String SELECT =
      """
      SELECT id, expires_at <= ?, lease_until > ?, status, request_hash, owner_token, attempt,
             DATEDIFF(MICROSECOND, TIMESTAMP WITH TIME ZONE '1970-01-01 00:00:00+00', created_at),
             trace_id, outcome,
             DATEDIFF(MICROSECOND, CAST(? AS TIMESTAMP(6) WITH TIME ZONE), expires_at)
      FROM idempotency_record
      WHERE id IN (?)
      """;

  private static final String INSERT =
      """
      MERGE INTO idempotency_record USING (VALUES (1)) ON id = ?
      WHEN NOT MATCHED THEN
      INSERT (id, operation, scope, idempotency_key, request_hash, status, owner_token, attempt,
              lease_until, expires_at, created_at, trace_id)
      VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?)
      """;

  private static final String TAKE_OVER_EXPIRED =
      """
      UPDATE idempotency_record
      SET request_hash = ?, status = ?, owner_token = ?, attempt = 1, outcome = NULL,
          lease_until = ?, expires_at = ?, created_at = ?, trace_id = ?
      WHERE id = ? AND owner_token = ? AND expires_at <= ?
      """;

  private static final String TAKE_OVER =
      """
      UPDATE idempotency_record
      SET request_hash = ?, status = ?, owner_token = ?, attempt = ?, outcome = NULL,
          lease_until = ?, expires_at = ?
      WHERE id = ? AND owner_token = ?
        AND (status = 'RELEASED' OR status = 'RUNNING' AND (lease_until > ?) IS NOT TRUE)
      """;

  private static final String RENEW =
      """
      UPDATE idempotency_record SET lease_until = ?, expires_at = ?
      WHERE id = ? AND owner_token = ? AND lease_until IS NOT NULL AND (expires_at <= ?) IS NOT TRUE
      """;

  private static final String COMPLETE =
      """
      UPDATE idempotency_record
      SET status = ?, outcome = ?, lease_until = NULL,
          expires_at = CASE WHEN expires_at BETWEEN ? AND ? THEN expires_at ELSE ? END
      WHERE id = ? AND owner_token = ? AND (expires_at <= ?) IS NOT TRUE
      """;

  private static final String DELETE = "DELETE FROM idempotency_record WHERE id = ?";

  private static final String LIST_ALL =
      """
      SELECT id, scope, idempotency_key FROM idempotency_record
      WHERE operation = ? AND (expires_at <= ?) IS NOT TRUE
      LIMIT ?
      """;

  private static final String LIST_HELD =
      """
      SELECT id, scope, idempotency_key FROM idempotency_record
      WHERE operation = ? AND expires_at IS NULL AND status = 'HELD'
        AND (lease_until > ?) IS NOT TRUE
      LIMIT ?
      """;

  private static final String SELECT_EXPIRED =
      """
      SELECT id,
             DATEDIFF(MICROSECOND, TIMESTAMP WITH TIME ZONE '1970-01-01 00:00:00+00', expires_at)
      FROM idempotency_record
      WHERE expires_at BETWEEN ? AND ?
      ORDER BY expires_at
      LIMIT ?
      """;

  private static final String LOCK_EXPIRED =
      """
      SELECT id FROM idempotency_record WHERE id IN (?) AND (expires_at <= ?) IS TRUE
      FOR UPDATE SKIP LOCKED
      """;

  private static final String DELETE_EXPIRED =
      "DELETE FROM idempotency_record WHERE id IN (?) AND (expires_at <= ?) IS TRUE";

  private static final String COUNT_EXPIRED =
      "SELECT COUNT(*) FROM idempotency_record WHERE expires_at <= ?";

  private static final OffsetDateTime EPOCH = Instant.EPOCH.atOffset(ZoneOffset.UTC);

  private final SqlBinder binder;

  H2Statements(String table) {
    binder = new SqlBinder(table);
  }

  @Override
  public BoundSql select(List<? extends RowParameters> rows) {
    OffsetDateTime now = getCurrentTime();
    return binder.bind(SELECT, now, now, now, joinIds(rows));
  }

  @Override
  public BoundSql insert(List<ClaimParameters> claims) {
    ClaimParameters claim = claims.getFirst();
    OffsetDateTime now = getCurrentTime();
    return binder.bind(
        INSERT,
        claim.getId(),
        claim.getId(),
        claim.getOperation(),
        claim.getScope(),
        claim.getKey(),
        claim.getRequestHash(),
        claim.getStatus(),
        claim.getOwner(),
        addMicros(now, claim.getLease()),
        addMicros(now, claim.getTtlWithMargin()),
        now,
        claim.getTraceId());
  }

  @Override
  public BoundSql takeOver(List<ClaimParameters> claims) {
    ClaimParameters claim = claims.getFirst();
    OffsetDateTime now = getCurrentTime();
    if (claim.getAttempt() == 1) {
      return binder.bind(
          TAKE_OVER_EXPIRED,
          claim.getRequestHash(),
          claim.getStatus(),
          claim.getOwner(),
          addMicros(now, claim.getLease()),
          addMicros(now, claim.getTtlWithMargin()),
          now,
          claim.getTraceId(),
          claim.getId(),
          claim.getPreviousOwner(),
          now);
    }
    return binder.bind(
        TAKE_OVER,
        claim.getRequestHash(),
        claim.getStatus(),
        claim.getOwner(),
        claim.getAttempt(),
        addMicros(now, claim.getLease()),
        addMicros(now, claim.getTtlWithMargin()),
        claim.getId(),
        claim.getPreviousOwner(),
        now);
  }

  @Override
  public BoundSql renew(List<ClaimParameters> claims) {
    ClaimParameters claim = claims.getFirst();
    OffsetDateTime now = getCurrentTime();
    return binder.bind(
        RENEW,
        addMicros(now, claim.getLease()),
        addMicros(now, claim.getTtlWithMargin()),
        claim.getId(),
        claim.getOwner(),
        now);
  }

  @Override
  public BoundSql complete(List<CompletionParameters> completions) {
    return completeIfUnexpiredAt(completions.getFirst(), getCurrentTime());
  }

  @Override
  public BoundSql completeInTransaction(List<CompletionParameters> completions) {
    return completeIfUnexpiredAt(completions.getFirst(), EPOCH);
  }

  private BoundSql completeIfUnexpiredAt(CompletionParameters completion, OffsetDateTime time) {
    OffsetDateTime now = getCurrentTime();
    OffsetDateTime expiry = addMicros(now, completion.getTtl());
    return binder.bind(
        COMPLETE,
        completion.getStatus(),
        completion.getOutcome(),
        expiry,
        addMicros(now, completion.getTtlWithMargin()),
        expiry,
        completion.getId(),
        completion.getOwner(),
        time);
  }

  @Override
  public BoundSql delete(RowParameters row) {
    return binder.bind(DELETE, row.getId());
  }

  @Override
  public BoundSql listAll(String operation, long limit) {
    return binder.bind(LIST_ALL, operation, getCurrentTime(), limit);
  }

  @Override
  public BoundSql listHeld(String operation, long limit) {
    return binder.bind(LIST_HELD, operation, getCurrentTime(), limit);
  }

  @Override
  public BoundSql selectExpired(long minExpiry) {
    return binder.bind(
        SELECT_EXPIRED, addMicros(EPOCH, minExpiry), getCurrentTime(), PURGE_BATCH_SIZE);
  }

  @Override
  public BoundSql lockExpired(List<RowParameters> rows) {
    return binder.bind(LOCK_EXPIRED, joinIds(rows), getCurrentTime());
  }

  @Override
  public BoundSql deleteExpired(List<RowParameters> rows) {
    return binder.bind(DELETE_EXPIRED, joinIds(rows), getCurrentTime());
  }

  @Override
  public BoundSql countExpired() {
    return binder.bind(COUNT_EXPIRED, getCurrentTime());
  }

  private static OffsetDateTime getCurrentTime() {
    return Instant.ofEpochMilli(System.currentTimeMillis()).atOffset(ZoneOffset.UTC);
  }

  private static @Nullable OffsetDateTime addMicros(OffsetDateTime time, @Nullable Long micros) {
    return micros == null ? null : time.plus(micros, ChronoUnit.MICROS);
  }
}
