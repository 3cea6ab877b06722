package dev.idempotency.scenarios;

import org.springframework.boot.autoconfigure.AutoConfigurationImportFilter;
import org.springframework.boot.autoconfigure.AutoConfigurationMetadata;
import org.springframework.context.EnvironmentAware;
import org.springframework.core.env.Environment;

/**
 * Disables Spring Boot's auto-configuration of R2DBC, which would replace the DataSource, and that
 * of MongoDB without a URI, where it would use the default port.
 */
final class StoreImportFilter implements AutoConfigurationImportFilter, EnvironmentAware {

  private static final String URI = "spring.mongodb.uri";
  private static final String BOOT_3_URI = "spring.data.mongodb.uri";

  private boolean hasUri;

  static String[] getMongoProperties(String uri) {
    return new String[] {
      URI + "=" + uri, BOOT_3_URI + "=" + uri, "spring.data.mongodb.repositories.type=none"
    };
  }

  @Override
  public void setEnvironment(Environment environment) {
    hasUri = environment.containsProperty(URI);
  }

  @Override
  public boolean[] match(String[] classNames, AutoConfigurationMetadata metadata) {
    boolean[] matches = new boolean[classNames.length];
    for (int i = 0; i < classNames.length; i++) {
      String name = String.valueOf(classNames[i]);
      matches[i] = !name.contains("R2dbc") && (hasUri || !name.contains("Mongo"));
    }
    return matches;
  }
}
