package dev.idempotency.r2dbc;

import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.StoreConfigurationException;
import java.util.function.Supplier;

/** Makes the errors of the shared statement logic name this store and its properties. */
final class R2dbcMessages {

  private R2dbcMessages() {}

  static <T> T callAndRename(Supplier<T> call) {
    try {
      return call.get();
    } catch (StoreConfigurationException e) {
      throw new StoreConfigurationException(rename(e.problem()), rename(e.fix()), e.getCause());
    } catch (PermanentStoreException e) {
      throw new PermanentStoreException(rename(String.valueOf(e.getMessage())), e.getCause());
    }
  }

  private static String rename(String message) {
    return message
        .replace("idempotency.jdbc.", "idempotency.r2dbc.")
        .replace("JdbcStore", "R2dbcStore")
        .replace("JDBC store", "R2DBC store")
        .replace("DataSource", "ConnectionFactory");
  }
}
