package dev.idempotency.benchmarks;

import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Updates;
import dev.idempotency.Idempotent;
import java.util.Map;
import java.util.stream.Stream;
import org.bson.Document;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.transaction.annotation.Transactional;

/**
 * The application on a one-member replica set, with the driver's default pool and write concern.
 */
final class MongoApplication extends DriverApplication {

  private final MongoTemplate template = getBean(MongoTemplate.class);
  private final MongoStock stock = getBean(MongoStock.class);
  private final MongoBaseline baseline = new MongoBaseline(template);

  MongoApplication(String uri) {
    super("mongodb", Map.of("benchmark.url", uri), Beans.class, MongoStock.class);
    template.getCollection("stock").insertOne(new Document("_id", "teapot").append("n", 0L));
    requireReplay("The annotation in a transaction", stock::take);
  }

  @Override
  Receipt place(Order order, Guard guard) {
    return switch (guard) {
      case LIBRARY -> getOrders().place(order);
      case NONE -> Receipt.of(order);
      case BASELINE -> baseline.place(order);
      case LOWER_BOUND -> baseline.writeTwice(order);
    };
  }

  @Override
  void take(Order order, Guard guard, boolean keepResult) {
    if (guard != Guard.LIBRARY) {
      stock.runInTransaction(() -> takeWithoutLibrary(order, guard, keepResult));
    } else if (keepResult) {
      stock.take(order);
    } else {
      stock.consume(order);
    }
  }

  private void takeWithoutLibrary(Order order, Guard guard, boolean keepResult) {
    if (guard != Guard.NONE) {
      baseline.claim(order.id(), Baseline.hash(order));
    }
    Receipt receipt = update(template, order);
    if (guard == Guard.BASELINE) {
      baseline.complete(
          order.id(), keepResult ? Baseline.JSON.writeValueAsBytes(receipt) : new byte[0]);
    } else if (guard == Guard.LOWER_BOUND && keepResult) {
      template.getMongoDatabaseFactory().getMongoDatabase().runCommand(new Document("ping", 1));
    }
  }

  private static Receipt update(MongoTemplate template, Order order) {
    template
        .getCollection("stock")
        .updateOne(Filters.eq(order.lines().getFirst().sku()), Updates.inc("n", -1));
    return Receipt.of(order);
  }

  @Override
  void clear() {
    Stream.of("idempotency_record", MongoBaseline.COLLECTION)
        .forEach(name -> template.getCollection(name).deleteMany(Filters.empty()));
  }

  static class Beans {

    @Bean
    SimpleMongoClientDatabaseFactory mongoDatabaseFactory(@Value("${benchmark.url}") String uri) {
      return new SimpleMongoClientDatabaseFactory(uri);
    }

    @Bean
    MongoTransactionManager transactionManager(MongoDatabaseFactory factory) {
      return new MongoTransactionManager(factory);
    }

    @Bean
    MongoTemplate mongoTemplate(MongoDatabaseFactory factory) {
      return new MongoTemplate(factory);
    }
  }

  /** The methods of {@link Stock}, on MongoDB. */
  static class MongoStock {

    private final MongoTemplate template;

    MongoStock(MongoTemplate template) {
      this.template = template;
    }

    @Idempotent(name = "stock.take", key = "#order.id")
    @Transactional
    public Receipt take(Order order) {
      return update(template, order);
    }

    @Idempotent(name = "stock.consume", key = "#order.id")
    @Transactional
    public void consume(Order order) {
      update(template, order);
    }

    @Transactional
    public void runInTransaction(Runnable work) {
      work.run();
    }
  }
}
