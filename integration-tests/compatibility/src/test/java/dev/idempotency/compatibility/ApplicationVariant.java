package dev.idempotency.compatibility;

import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The web stack and the authentication of the application. */
enum ApplicationVariant {
  TOMCAT,
  NETTY,
  /** Spring Security is not on the class path, so the library has no source of callers. */
  TOMCAT_WITHOUT_SECURITY;

  List<RetryScenario> getScenarios() {
    return this == TOMCAT_WITHOUT_SECURITY
        ? HttpScenarios.createWithoutSecurity()
        : Stream.concat(ServiceScenarios.create().stream(), HttpScenarios.createWithJwt().stream())
            .toList();
  }

  /** Returns the name of the fixture directory. */
  String getDirectoryName() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
