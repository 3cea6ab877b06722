package com.example.statistics;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.apache.ibatis.datasource.unpooled.UnpooledDataSource;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactoryBuilder;
import org.apache.ibatis.transaction.jdbc.JdbcTransactionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.datasource.init.ScriptUtils;

/** Verifies the README's statements about {@code INSERT ... ON DUPLICATE KEY UPDATE} on MySQL. */
class UpsertTest {

  private static final int DEADLOCK_ERROR_CODE = 1213;

  private final Database database = Server.getShared(ServerKind.MYSQL).createDatabase();
  private final List<SqlSession> sessions = new ArrayList<>();
  private final ExecutorService executor = Executors.newCachedThreadPool();

  @BeforeEach
  void createTable() throws SQLException {
    try (Connection connection = database.connect()) {
      ScriptUtils.executeSqlScript(connection, new ClassPathResource("schema.sql"));
    }
  }

  @AfterEach
  void close() {
    executor.shutdownNow();
    sessions.forEach(SqlSession::close);
  }

  @ParameterizedTest
  @CsvSource({"false,1", "true,0"})
  void rowCountIdentifiesInsertOnlyWithUseAffectedRows(
      boolean affectedRows, int expectedUnchangedRowCount) {
    StatisticsMapper mapper = getMapper(openSession("&useAffectedRows=" + affectedRows));

    assertThat(mapper.add(createIncrement(7))).isEqualTo(1);
    assertThat(mapper.add(createIncrement(7))).isEqualTo(2);
    assertThat(mapper.add(new Counts(7, 0, 0, 0))).isEqualTo(expectedUnchangedRowCount);
  }

  @Test
  void lastInsertIdReturnsRowIdAfterInsertAndUpdate() {
    StatisticsMapper mapper = getMapper(openSession(""));
    mapper.add(createIncrement(7));
    long first = mapper.getLastInsertId();
    mapper.add(createIncrement(8));
    long second = mapper.getLastInsertId();

    mapper.add(createIncrement(7));

    assertThat(mapper.getLastInsertId())
        .isEqualTo(first)
        .isEqualTo(mapper.getIdByTaskId(7))
        .isNotEqualTo(second);
  }

  @Test
  void updateConsumesAutoIncrementValue() {
    StatisticsMapper mapper = getMapper(openSession(""));

    Stream.of(createIncrement(7), createIncrement(7), createIncrement(8)).forEach(mapper::add);

    assertThat(mapper.getIdByTaskId(8)).isEqualTo(mapper.getIdByTaskId(7) + 2);
  }

  @Test
  void lookupByTaskIdNeedsNoSessionState() {
    SqlSession staleSession = openSession("");
    assertThat(getMapper(staleSession).findAll()).isEmpty(); // Its snapshot is older than the row.
    SqlSession first = openSession("");
    getMapper(first).add(createIncrement(7));
    long id = getMapper(first).getLastInsertId();
    assertThat(getMapper(first).getIdByTaskId(7)).isEqualTo(id);
    first.commit();

    getMapper(staleSession).add(createIncrement(7));

    assertThat(getMapper(staleSession).getIdByTaskId(7)).isEqualTo(id);
  }

  @Test
  void updateBlocksOtherTasksUnderRepeatableRead() throws Exception {
    SqlSession first = openSession("");
    Stream.of(createIncrement(7), createIncrement(8)).forEach(getMapper(first)::add);
    first.commit();
    getMapper(first).add(createIncrement(7));

    Future<Integer> other = addAndCommit(openSession(""), 8);

    await().atMost(Duration.ofSeconds(40)).until(() -> countLockWaiters() == 1);
    first.commit();
    assertThat(other.get()).isZero();
  }

  @Test
  void oppositeLockOrdersDeadlockUnderReadCommitted() throws Exception {
    String readCommitted =
        "&sessionVariables=transaction_isolation='READ-COMMITTED',innodb_lock_wait_timeout=20";
    SqlSession a = openSession(readCommitted);
    SqlSession b = openSession(readCommitted);
    Stream.of(createIncrement(7), createIncrement(8)).forEach(getMapper(a)::add);
    a.commit();
    getMapper(a).add(createIncrement(7));
    getMapper(b).add(createIncrement(8));

    List<Future<Integer>> outcomes = List.of(addAndCommit(a, 8), addAndCommit(b, 7));

    assertThat(getErrorCodes(outcomes)).containsExactlyInAnyOrder(0, DEADLOCK_ERROR_CODE);
    assertThat(getMapper(openSession("")).findAll())
        .extracting(Counts::total)
        .containsExactly(2L, 2L);
  }

  @Test
  void twoWaitersDeadlockWhenFirstInsertRollsBack() throws Exception {
    SqlSession first = openSession("");
    getMapper(first).add(createIncrement(7));
    List<Future<Integer>> outcomes =
        List.of(addAndCommit(openSession(""), 7), addAndCommit(openSession(""), 7));
    await().atMost(Duration.ofSeconds(40)).until(() -> countLockWaiters() == 2);

    first.rollback();

    assertThat(getErrorCodes(outcomes)).containsExactlyInAnyOrder(0, DEADLOCK_ERROR_CODE);
  }

  /** The future returns the MySQL error code, or 0 after a commit. */
  private Future<Integer> addAndCommit(SqlSession session, long taskId) {
    return executor.submit(() -> {
      try {
        getMapper(session).add(createIncrement(taskId));
        session.commit();
        return 0;
      } catch (RuntimeException e) {
        return ((SQLException) NestedExceptionUtils.getRootCause(e)).getErrorCode();
      }
    });
  }

  private static List<Integer> getErrorCodes(List<Future<Integer>> outcomes) throws Exception {
    return List.of(outcomes.get(0).get(), outcomes.get(1).get());
  }

  private int countLockWaiters() throws SQLException {
    try (Connection connection = database.connect();
        Statement statement = connection.createStatement();
        ResultSet rows =
            statement.executeQuery(
                "SELECT COUNT(*) FROM performance_schema.data_locks WHERE lock_status = 'WAITING'")) {
      rows.next();
      return rows.getInt(1);
    }
  }

  private SqlSession openSession(String options) {
    DataSource source =
        new UnpooledDataSource(
            "com.mysql.cj.jdbc.Driver",
            database.getJdbcUrl() + options,
            database.getUsername(),
            database.getPassword());
    Configuration configuration =
        new Configuration(new Environment("test", new JdbcTransactionFactory(), source));
    configuration.addMapper(StatisticsMapper.class);
    SqlSession session = new SqlSessionFactoryBuilder().build(configuration).openSession();
    sessions.add(session);
    return session;
  }

  private static StatisticsMapper getMapper(SqlSession session) {
    return session.getMapper(StatisticsMapper.class);
  }

  private static Counts createIncrement(long taskId) {
    return new Counts(taskId, 1, 1, 0);
  }
}
