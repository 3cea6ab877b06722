package dev.idempotency.transactions;

import dev.idempotency.Idempotent;
import java.sql.DriverManager;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;

/** An application whose only database access is Spring Boot's R2DBC pool. */
@EnableAutoConfiguration(
    excludeName = {
      "org.springframework.boot.autoconfigure.mongo.MongoAutoConfiguration",
      "org.springframework.boot.autoconfigure.mongo.MongoReactiveAutoConfiguration",
      "org.springframework.boot.autoconfigure.data.mongo.MongoDataAutoConfiguration",
      "org.springframework.boot.autoconfigure.data.mongo.MongoReactiveDataAutoConfiguration"
    })
class R2dbcApplication {

  static SpringApplicationBuilder createBuilder(String url, Class<?>... sources) {
    return new SpringApplicationBuilder(R2dbcApplication.class)
        .sources(sources)
        .web(WebApplicationType.NONE)
        .bannerMode(Banner.Mode.OFF)
        .properties(
            "spring.r2dbc.url=" + url,
            "spring.r2dbc.pool.initial-size=1",
            "spring.datasource.dynamic.enabled=false",
            "spring.data.mongodb.repositories.type=none",
            "spring.data.redis.repositories.enabled=false",
            "idempotency.store-timeout=20s",
            "idempotency.r2dbc.initialize-schema=always");
  }

  /** Takes the R2DBC URL and a key. Calls twice, and prints the number of JDBC drivers. */
  public static void main(String[] arguments) {
    try (ConfigurableApplicationContext context =
        createBuilder(arguments[0], OrderService.class).run()) {
      OrderService orders = context.getBean(OrderService.class);
      orders.place(arguments[1]).then(orders.place(arguments[1])).block();
      System.out.println("JDBC drivers: " + DriverManager.drivers().count());
    }
  }

  static class OrderService {

    private final DatabaseClient database;

    OrderService(DatabaseClient database) {
      this.database = database;
    }

    @Idempotent(key = "#orderId")
    @Transactional
    public Mono<String> place(String orderId) {
      return database
          .sql("INSERT INTO effect VALUES (:id)")
          .bind("id", orderId)
          .then()
          .thenReturn("placed " + orderId);
    }
  }
}
