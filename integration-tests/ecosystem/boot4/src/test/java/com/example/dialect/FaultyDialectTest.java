package com.example.dialect;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.springframework.test.util.ReflectionTestUtils.invokeMethod;

import dev.idempotency.jdbc.JdbcDialect;
import dev.idempotency.jdbc.JdbcDialect.ErrorKind;
import dev.idempotency.jdbc.JdbcStore;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;

/** Tests that the contract detects typical defects of a dialect. */
class FaultyDialectTest {

  @Test
  void detectsClockInMilliseconds() {
    assertContractFails(
        createDialectWithClock("UNIX_MILLIS()"), "clockCountsMicrosecondsSinceEpoch", "1970-");
  }

  @Test
  void detectsClockThatIsConstantInTransaction() {
    assertContractFails(
        createDialectWithClock("CAST(UNIX_MILLIS(TRANSACTION_UTC()) * 1000 AS BIGINT)"),
        "clockAdvancesWithinTransaction",
        "to be strictly after");
  }

  @Test
  void detectsUnclassifiedDuplicateKey() {
    assertContractFails(
        createDialectWithout(ErrorKind.DUPLICATE_KEY),
        "transactionKeepsItsWritesAfterDuplicateKeyAndLockTimeout",
        "SQLSTATE 23505");
  }

  @Test
  void detectsUnclassifiedLockTimeout() {
    assertContractFails(
        createDialectWithout(ErrorKind.LOCK_TIMEOUT),
        "lockedKeyDoesNotBlockOtherLeasedClaims",
        "statement execution aborted");
  }

  @Test
  void detectsUnclassifiedSerializationFailure() {
    assertContractFails(
        createDialectWithout(ErrorKind.SERIALIZATION_FAILURE),
        "recordNewerThanSnapshotIsFoundOrAbortsTransaction",
        "serialization failure");
  }

  @Test
  void detectsMissingExpiryIndex() {
    assertContractFails(
        createDialectWithDdl(sql -> sql.replace("(expires_at)", "(created_at)")),
        "tableHasExpiryIndex",
        "expires_at");
  }

  @Test
  void detectsMissingPrimaryKey() {
    HsqldbDialectTest contract =
        createContract(createDialectWithDdl(sql -> sql.replace(" PRIMARY KEY", "")));

    assertThatThrownBy(() -> invokeMethod(contract, "openStore"))
        .hasMessageContaining("id as its primary key");
    invokeMethod(contract, "closeStore");
  }

  private static void assertContractFails(JdbcDialect dialect, String testName, String message) {
    HsqldbDialectTest contract = createContract(dialect);
    invokeMethod(contract, "openStore");
    try {
      assertThatThrownBy(() -> invokeMethod(contract, testName)).hasMessageContaining(message);
    } finally {
      invokeMethod(contract, "closeStore");
    }
  }

  private static HsqldbDialectTest createContract(JdbcDialect dialect) {
    return new HsqldbDialectTest() {
      @Override
      protected JdbcStore createStore(DataSource dataSource, String tableName) {
        return JdbcStore.builder(dataSource)
            .dialects(List.of(dialect))
            .tableName(tableName)
            .createTable(true)
            .timeout(Duration.ofSeconds(60))
            .build();
      }
    };
  }

  private static JdbcDialect createDialectWithClock(String expression) {
    return new HsqldbDialect() {
      @Override
      public String getCurrentTimeExpression() {
        return expression;
      }
    };
  }

  private static JdbcDialect createDialectWithout(ErrorKind omitted) {
    return new HsqldbDialect() {
      @Override
      public ErrorKind classifyError(SQLException error) {
        ErrorKind kind = super.classifyError(error);
        return kind == omitted ? ErrorKind.OTHER : kind;
      }
    };
  }

  private static JdbcDialect createDialectWithDdl(UnaryOperator<String> change) {
    return new HsqldbDialect() {
      @Override
      public List<String> getSchemaStatements(String table) {
        return super.getSchemaStatements(table).stream().map(change).toList();
      }
    };
  }
}
