package dev.idempotency.datasources;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.RequestMismatchException;
import dev.idempotency.StoreFailureException;
import dev.idempotency.datasources.ShardedApplication.OrderService;
import dev.idempotency.test.servers.ServerKind;
import java.nio.file.Path;
import java.util.function.Supplier;
import org.apache.shardingsphere.infra.hint.HintManager;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How each kind of ShardingSphere rule selects the shard of a record. */
class ShardingSphereRulesTest {

  private static final Supplier<String> DUPLICATE = DataSourceApplication::failIfCalled;
  private static final String CREATE_EFFECT =
      "CREATE TABLE effect (user_id BIGINT, name VARCHAR(40))";

  private static final String CONFLICTING_RULES =
      """
      rules:
        - !SHARDING
          shardingAlgorithms:
            by_user: {type: INLINE, props: {algorithm-expression: "ds_${user_id % 2}"}}
            by_shop: {type: INLINE, props: {algorithm-expression: "ds_${(shop_id + 1) % 2}"}}
            by_scope: {type: INLINE, props: {algorithm-expression: "ds_${scope.toLong() % 2}"}}
          tables:
            effect:
              actualDataNodes: ds_${0..1}.effect
              databaseStrategy: {standard: {shardingColumn: user_id, shardingAlgorithmName: by_user}}
            stock:
              actualDataNodes: ds_${0..1}.stock
              databaseStrategy: {standard: {shardingColumn: shop_id, shardingAlgorithmName: by_shop}}
      """;

  private static final String RECORD_TABLE_RULE =
      """
            idempotency_record:
              actualDataNodes: ds_${0..1}.idempotency_record
              databaseStrategy: {standard: {shardingColumn: scope, shardingAlgorithmName: by_scope}}
      """;

  @TempDir private Path directory;

  @Test
  void hintSelectsTheShardAndSeparatesLeasedCalls() {
    String rules =
        """
        rules:
          - !SHARDING
            tables:
              effect:
                actualDataNodes: ds_${0..1}.effect
                databaseStrategy: {hint: {shardingAlgorithmName: by_hint}}
            shardingAlgorithms:
              by_hint: {type: HINT_INLINE, props: {algorithm-expression: "ds_${value % 2}"}}
        """;
    try (ShardedApplication application = start(rules, CREATE_EFFECT);
        HintManager hint = HintManager.getInstance()) {
      OrderService service = application.getService();
      hint.addDatabaseShardingValue("effect", 1);
      service.runUnscoped("key", () -> application.insertEffect(0, "key"));
      service.runLeased("leased", () -> "first tenant");

      assertThat(service.runUnscoped("key", DUPLICATE)).isEqualTo("user 0");
      assertThat(service.runLeased("leased", DUPLICATE)).isEqualTo("first tenant");
      assertThat(application.countEffects("key")).containsExactly(0L, 1L);
      assertThat(application.countRecords("key")).containsExactly(0L, 1L);

      hint.clearShardingValues();
      hint.setDatabaseShardingValue(2);
      assertThat(service.runUnscoped("key", () -> application.insertEffect(5, "key")))
          .isEqualTo("user 5");
      assertThat(application.countRecords("key")).containsExactly(1L, 1L);
      assertThatExceptionOfType(RequestMismatchException.class)
          .isThrownBy(() -> service.runLeased("leased", DUPLICATE));

      hint.clearShardingValues();
      hint.setDataSourceName("ds_1");
      service.runUnscoped("named", () -> application.insertEffect(0, "named"));
      assertThat(application.countEffects("named")).containsExactly(0L, 1L);
      assertThat(application.countRecords("named")).containsExactly(0L, 1L);
    }
  }

  @Test
  void automaticTableHashesATextColumnAsText() {
    String rules =
        """
        rules:
          - !SHARDING
            autoTables:
              effect:
                actualDataSources: ds_0,ds_1
                shardingStrategy: {standard: {shardingColumn: user_id, shardingAlgorithmName: hash}}
            shardingAlgorithms:
              hash: {type: HASH_MOD, props: {sharding-count: 2}}
        """;
    String columns = " (user_id VARCHAR(20), name VARCHAR(40))";
    try (ShardedApplication application =
        start(rules, "CREATE TABLE effect_0" + columns, "CREATE TABLE effect_1" + columns)) {
      // The hash code of "10" is odd, and that of the number 10 is even.
      for (String userId : new String[] {"10", "b"}) {
        application
            .getService()
            .runScoped(userId, "key", () -> application.insertEffect(userId, "key"));
      }

      assertThat(application.countRecords("key")).containsExactly(1L, 1L);
    }
  }

  @Test
  void tablesThatDisagreeNeedARuleForTheRecordTable() {
    String createStock = "CREATE TABLE stock (shop_id BIGINT)";
    try (ShardedApplication application = start(CONFLICTING_RULES, CREATE_EFFECT, createStock)) {
      assertThatExceptionOfType(StoreFailureException.class)
          .isThrownBy(() -> application.getService().runScoped(1, "key", DUPLICATE))
          .withMessageContainingAll("[ds_0, ds_1]", "rule for the table idempotency_record");
    }
    try (ShardedApplication application =
        start(CONFLICTING_RULES + RECORD_TABLE_RULE, CREATE_EFFECT, createStock)) {
      application.getService().runScoped(1, "key", () -> application.insertEffect(1, "key"));

      assertThat(application.countEffects("key")).containsExactly(0L, 1L);
      assertThat(application.countRecords("key")).containsExactly(0L, 1L);
    }
  }

  @Test
  void readWriteSplittingUsesOnlyThePrimaryAndNeedsNoScopeOrMode() {
    String rules =
        """
        rules:
          - !READWRITE_SPLITTING
            dataSourceGroups:
              main: {writeDataSourceName: ds_1, readDataSourceNames: [ds_0]}
          - !SINGLE
            tables: ["*.*"]
        """;
    try (ShardedApplication application = start(rules, CREATE_EFFECT)) {
      OrderService service = application.getService();
      service.runUnscoped("transactional", () -> application.insertEffect(0, "key"));
      service.runWithoutTransaction("leased", () -> "first");

      assertThat(service.runWithoutTransaction("leased", DUPLICATE)).isEqualTo("first");
      assertThat(application.countEffects("key")).containsExactly(0L, 1L);
      assertThat(Routers.queryRecordKeys(application.shards().getLast()))
          .contains("transactional", "leased");
      assertThatThrownBy(() -> Routers.queryRecordKeys(application.shards().getFirst()))
          .hasStackTraceContaining("doesn't exist");
    }
  }

  private ShardedApplication start(String rules, String... schema) {
    return ShardedApplication.start(ServerKind.MYSQL, directory, rules, schema);
  }
}
