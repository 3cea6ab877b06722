package dev.idempotency.spring;

import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.mongodb.MongoStore;
import dev.idempotency.r2dbc.R2dbcStore;
import dev.idempotency.redis.RedisStore;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.env.Environment;

/** Applies {@link ApplicationOwnership} to each store bean, including the application's own. */
final class StoreOwnerPostProcessor implements BeanPostProcessor {

  private final ApplicationOwnership ownership;

  StoreOwnerPostProcessor(Environment environment, ConfigurableListableBeanFactory beanFactory) {
    this.ownership = new ApplicationOwnership(environment, beanFactory);
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    if (bean instanceof JdbcStore store) {
      verifyOrClose(() -> ownership.verifyOwner(store), store::close);
    } else if (bean instanceof R2dbcStore store) {
      verifyOrClose(() -> ownership.verifyOwner(store), store::close);
    } else if (bean instanceof RedisStore store) {
      verifyOrClose(() -> ownership.verifyOwner(store), store::close);
    } else if (bean instanceof MongoStore store) {
      verifyOrClose(() -> ownership.verifyOwner(store), store::close);
    }
    return bean;
  }

  /** Spring does not destroy a bean whose creation has failed. */
  private static void verifyOrClose(Runnable verification, Runnable close) {
    try {
      verification.run();
    } catch (RuntimeException e) {
      close.run();
      throw e;
    }
  }
}
