package dev.idempotency.jdbc;

/**
 * The SQL of PostgreSQL. A statement for several rows takes one array per column, so that its text
 * is the same for any number of rows and is prepared once. An UPDATE finds its rows with {@code id
 * = ANY}, because the cached plan of a join could scan the whole index.
 *
 * <p>Expiry is tested with {@code IS [NOT] TRUE}, so that the planner cannot choose the expiry
 * index.
 */
final class PostgreSqlText {

  private static final String SELECT =
      """
      SELECT id, expires_at <= statement_timestamp(), lease_until > statement_timestamp(), status,
             request_hash, owner_token, attempt, (date_part('epoch', created_at) * 1000000)::int8,
             trace_id, outcome,
             CASE WHEN isfinite(expires_at)
                  THEN (date_part('epoch', expires_at - statement_timestamp()) * 1000000)::int8 END
      FROM idempotency_record
      """;

  static final String SELECT_ONE = SELECT + "WHERE id = ?";
  static final String SELECT_MANY = SELECT + "WHERE id = ANY (?::bytea[])";

  private static final String INSERT =
      """
      INSERT INTO idempotency_record (id, operation, scope, idempotency_key, request_hash, status,
        owner_token, attempt, lease_until, expires_at, created_at, trace_id)
      """;

  private static final String INSERT_VALUES =
      INSERT
          + """
          SELECT ?, ?, ?, ?, ?, ?, ?, 1,
                 statement_timestamp() + ?::int8 * INTERVAL '1 microsecond',
                 statement_timestamp() + ?::int8 * INTERVAL '1 microsecond',
                 statement_timestamp(), ?
          """;

  /** A condition that limits its own statement's lock wait. It saves a statement per request. */
  private static final String SET_LOCK_TIMEOUT =
      "set_config('lock_timeout', '250ms', true) IS NOT NULL";

  static final String INSERT_ONE = INSERT_VALUES + "ON CONFLICT (id) DO NOTHING";

  static final String INSERT_ONE_WITH_TIMEOUT =
      INSERT_VALUES + "WHERE " + SET_LOCK_TIMEOUT + " ON CONFLICT (id) DO NOTHING";

  static final String INSERT_MANY =
      INSERT
          + """
          SELECT id, operation, scope, key, request_hash, status, owner, 1,
                 statement_timestamp() + lease * INTERVAL '1 microsecond',
                 statement_timestamp() + ttl * INTERVAL '1 microsecond',
                 statement_timestamp(), trace_id
          FROM unnest(?::bytea[], ?::text[], ?::text[], ?::text[], ?::bytea[], ?::text[], ?::int8[],
                      ?::int8[], ?::int8[], ?::text[])
            AS claim (id, operation, scope, key, request_hash, status, owner, lease, ttl, trace_id)
          ON CONFLICT (id) DO NOTHING
          """;

  private static final String TRY_LOCK =
      "pg_try_advisory_xact_lock(?::int8 # 'idempotency_record'::regclass::int8)";

  /** A completion needs this, because the method may change the search path. */
  private static final String QUALIFIED_TABLE_NAME =
      "(pg_identify_object('pg_class'::regclass, 'idempotency_record'::regclass, 0)).identity";

  static final String LOCK =
      "SELECT %s, current_setting('transaction_isolation') = 'read committed', %s"
          .formatted(TRY_LOCK, QUALIFIED_TABLE_NAME);

  /** The read is a second statement, so that its snapshot follows the lock. */
  static final String LOCK_AND_SELECT = LOCK + "; " + SELECT_ONE;

  static final String INSERT_COMPLETED =
      """
      INSERT INTO idempotency_record (id, operation, scope, idempotency_key, request_hash, status,
        owner_token, attempt, expires_at, created_at, trace_id, outcome)
      VALUES (?, ?, ?, ?, ?, ?, ?, 1, statement_timestamp() + ?::int8 * INTERVAL '1 microsecond',
              statement_timestamp(), ?, ?)
      """;

  /**
   * A writer that took no advisory lock can still block this statement. Step 1 therefore sets
   * lock_timeout and inserts, and step 2 restores the application's lock_timeout.
   */
  static final String INSERT_UNLESS_LOCKED =
      INSERT_VALUES
          + """
          FROM unnest(ARRAY['1s', current_setting('lock_timeout')])
            WITH ORDINALITY AS s (timeout, step)
          WHERE CASE WHEN set_config('lock_timeout', timeout, true) IS NULL THEN false
                     WHEN step = 1 THEN %s END
          ON CONFLICT (id) DO NOTHING
          """
              .formatted(TRY_LOCK);

  /** Appended to a claim in a transaction, to tell its completion the table and the isolation. */
  static final String RETURNING_TABLE =
      "RETURNING %s, current_setting('transaction_isolation') = 'serializable'"
          .formatted(QUALIFIED_TABLE_NAME);

  static final String TAKE_OVER =
      """
      UPDATE idempotency_record
      SET request_hash = hashes[array_position(ids, id)],
          status = statuses[array_position(ids, id)],
          owner_token = owners[array_position(ids, id)],
          attempt = attempts[array_position(ids, id)],
          outcome = NULL,
          lease_until = statement_timestamp()
            + leases[array_position(ids, id)] * INTERVAL '1 microsecond',
          expires_at = statement_timestamp()
            + ttls[array_position(ids, id)] * INTERVAL '1 microsecond',
          created_at = CASE attempts[array_position(ids, id)]
                       WHEN 1 THEN statement_timestamp() ELSE created_at END,
          trace_id = CASE attempts[array_position(ids, id)]
                     WHEN 1 THEN trace_ids[array_position(ids, id)] ELSE trace_id END
      FROM (SELECT ?::bytea[], ?::bytea[], ?::text[], ?::int8[], ?::int8[], ?::int8[], ?::int8[],
                   ?::text[], ?::int8[])
        AS claims (ids, hashes, statuses, owners, attempts, leases, ttls, trace_ids, previous_owners)
      WHERE id = ANY (ids) AND owner_token = previous_owners[array_position(ids, id)]
        AND CASE WHEN attempts[array_position(ids, id)] = 1 THEN expires_at <= statement_timestamp()
                 WHEN status = 'RUNNING' THEN (lease_until > statement_timestamp()) IS NOT TRUE
                 ELSE status = 'RELEASED' END
      """;

  static final String RENEW =
      """
      UPDATE idempotency_record
      SET lease_until = statement_timestamp()
            + leases[array_position(ids, id)] * INTERVAL '1 microsecond',
          expires_at = statement_timestamp()
            + ttls[array_position(ids, id)] * INTERVAL '1 microsecond'
      FROM (SELECT ?::bytea[], ?::int8[], ?::int8[], ?::int8[]) AS claims (ids, owners, leases, ttls)
      WHERE id = ANY (ids) AND owner_token = owners[array_position(ids, id)]
        AND lease_until IS NOT NULL AND (expires_at <= statement_timestamp()) IS NOT TRUE
      """;

  static final String COMPLETE_ONE =
      """
      UPDATE idempotency_record
      SET status = ?, outcome = ?, lease_until = NULL,
          expires_at = CASE WHEN expires_at
                              BETWEEN statement_timestamp() + ?::int8 * INTERVAL '1 microsecond'
                                  AND statement_timestamp() + ?::int8 * INTERVAL '1 microsecond'
                            THEN expires_at
                            ELSE statement_timestamp() + ?::int8 * INTERVAL '1 microsecond' END
      WHERE id = ? AND owner_token = ?
      """;

  static final String COMPLETE_MANY =
      """
      UPDATE idempotency_record
      SET status = statuses[array_position(ids, id)],
          outcome = outcomes[array_position(ids, id)],
          lease_until = NULL,
          expires_at = CASE WHEN expires_at
                              BETWEEN statement_timestamp()
                                + ttls[array_position(ids, id)] * INTERVAL '1 microsecond'
                              AND statement_timestamp()
                                + max_ttls[array_position(ids, id)] * INTERVAL '1 microsecond'
                            THEN expires_at
                            ELSE statement_timestamp()
                              + ttls[array_position(ids, id)] * INTERVAL '1 microsecond' END
      FROM (SELECT ?::bytea[], ?::int8[], ?::text[], ?::bytea[], ?::int8[], ?::int8[])
        AS completions (ids, owners, statuses, outcomes, ttls, max_ttls)
      WHERE id = ANY (ids) AND owner_token = owners[array_position(ids, id)]
      """;

  private static final String AND_UNEXPIRED =
      "AND (expires_at <= statement_timestamp()) IS NOT TRUE";

  static final String COMPLETE_ONE_UNEXPIRED = COMPLETE_ONE + AND_UNEXPIRED;
  static final String COMPLETE_ONE_WITH_TIMEOUT =
      COMPLETE_ONE_UNEXPIRED + " AND " + SET_LOCK_TIMEOUT;
  static final String COMPLETE_MANY_UNEXPIRED = COMPLETE_MANY + AND_UNEXPIRED;

  /**
   * At SERIALIZABLE, an UPDATE takes a predicate lock on the table or on an index page, which
   * conflicts with claims of other keys. ON CONFLICT finds the row without one. If the claim no
   * longer exists, this inserts a placeholder row with attempt 0.
   */
  static final String COMPLETE_BY_UPSERT =
      """
      INSERT INTO idempotency_record AS existing (id, operation, scope, idempotency_key,
        request_hash, status, owner_token, attempt, outcome, expires_at, created_at)
      SELECT id, '', '', '', '', status, owner, 0, outcome,
             statement_timestamp() + ttl * INTERVAL '1 microsecond', statement_timestamp()
      FROM unnest(?::bytea[], ?::int8[], ?::text[], ?::bytea[], ?::int8[])
        AS completion (id, owner, status, outcome, ttl)
      ON CONFLICT (id) DO UPDATE
      SET status = EXCLUDED.status, outcome = EXCLUDED.outcome, lease_until = NULL,
          expires_at = EXCLUDED.expires_at
      WHERE existing.owner_token = EXCLUDED.owner_token
      RETURNING attempt
      """;

  static final String DELETE_PLACEHOLDERS =
      "DELETE FROM idempotency_record WHERE id = ANY (?::bytea[]) AND attempt = 0";

  static final String DELETE = "DELETE FROM idempotency_record WHERE id = ?";

  static final String LIST_ALL =
      """
      SELECT id, scope, idempotency_key FROM idempotency_record
      WHERE operation = ? AND (expires_at <= statement_timestamp()) IS NOT TRUE
      LIMIT ?
      """;

  static final String LIST_HELD =
      """
      SELECT id, scope, idempotency_key FROM idempotency_record
      WHERE operation = ? AND expires_at IS NULL AND status = 'HELD'
        AND (lease_until > statement_timestamp()) IS NOT TRUE
      LIMIT ?
      """;

  static final String SELECT_EXPIRED =
      """
      SELECT id, (date_part('epoch', expires_at) * 1000000)::int8 FROM idempotency_record
      WHERE expires_at BETWEEN TIMESTAMPTZ 'epoch' + ?::int8 * INTERVAL '1 microsecond'
                           AND statement_timestamp()
      ORDER BY expires_at
      LIMIT ?
      """;

  static final String LOCK_EXPIRED =
      """
      SELECT id FROM idempotency_record
      WHERE id = ANY (?::bytea[]) AND (expires_at <= statement_timestamp()) IS TRUE
      FOR UPDATE SKIP LOCKED
      """;

  static final String DELETE_EXPIRED =
      """
      DELETE FROM idempotency_record
      WHERE id = ANY (?::bytea[]) AND (expires_at <= statement_timestamp()) IS TRUE
      """;

  static final String COUNT_EXPIRED =
      "SELECT COUNT(*) FROM idempotency_record WHERE expires_at <= statement_timestamp()";

  private PostgreSqlText() {}
}
