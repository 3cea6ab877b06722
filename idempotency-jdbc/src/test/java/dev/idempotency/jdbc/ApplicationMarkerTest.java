package dev.idempotency.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

class ApplicationMarkerTest {

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void firstApplicationOwnsTheTableUntilTheMarkerIsDeleted(Vendor vendor) {
    try (JdbcFixture fixture = new JdbcFixture(vendor)) {
      HikariDataSource pool = fixture.createPool();
      pool.setAutoCommit(false);
      JdbcStore store = fixture.createStore(pool);
      assertThat(store.findApplication()).isEmpty();

      assertThat(store.registerApplication("订单")).isEqualTo("订单");
      store.purge();
      assertThat(store.registerApplication("订单")).isEqualTo("订单");
      assertThat(store.registerApplication("billing")).isEqualTo("订单");
      assertThat(store.findApplication()).contains("订单");

      fixture
          .createJdbcTemplate()
          .execute("DELETE FROM idempotency_record WHERE operation = 'idempotency.application'");
      assertThat(store.registerApplication("billing")).isEqualTo("billing");
    }
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void concurrentRegistrationsAgreeOnOneOwner(Vendor vendor) {
    try (JdbcFixture fixture = new JdbcFixture(vendor)) {
      JdbcStore store = fixture.createStore(fixture.createUnpooledDataSource());
      ExecutorService executor = fixture.createExecutor();

      List<CompletableFuture<String>> owners =
          IntStream.range(0, 6)
              .mapToObj(index ->
                  CompletableFuture.supplyAsync(
                      () -> store.registerApplication("application-" + index), executor))
              .toList();

      assertThat(owners.stream().map(CompletableFuture::join).toList())
          .containsOnly(store.findApplication().orElseThrow());
    }
  }

  @Test
  void eachRouteIsMarkedUnlessOneHasAnotherOwner() {
    try (JdbcFixture first = new JdbcFixture(Vendor.H2);
        JdbcFixture second = new JdbcFixture(Vendor.H2)) {
      AbstractRoutingDataSource router =
          new AbstractRoutingDataSource() {
            @Override
            protected Object determineCurrentLookupKey() {
              return null;
            }
          };
      router.setTargetDataSources(Map.of("a", first.createPool(), "b", second.createPool()));
      router.afterPropertiesSet();
      JdbcStore store = first.createStore(router);
      second.createStore(second.createPool()).registerApplication("billing");

      assertThat(store.registerApplication("orders")).isEqualTo("billing");
      assertThat(first.queryKeys()).isEmpty();

      assertThat(store.registerApplication("billing")).isEqualTo("billing");
      assertThat(first.queryKeys()).containsExactly("owner");
    }
  }
}
