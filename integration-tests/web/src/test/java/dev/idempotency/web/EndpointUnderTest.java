package dev.idempotency.web;

import java.util.List;
import java.util.stream.Stream;

/** A path on one web stack. */
record EndpointUnderTest(WebStack stack, String path) {

  private static final List<String> PREFIXES = List.of("/annotated", "/paths", "/advised");

  /** Returns each combination of controller and return type. */
  static Stream<EndpointUnderTest> listAll() {
    return Stream.of(
            combinePaths(PREFIXES, "/plain/60", "/future/60", "/mono/60"),
            listAnnotatedAndPaths("/callable/60", "/deferred/60")
                .filter(endpoint -> endpoint.stack == WebStack.TOMCAT))
        .flatMap(endpoints -> endpoints);
  }

  static Stream<EndpointUnderTest> listSynchronous() {
    return combinePaths(PREFIXES, "/plain/60");
  }

  /** Returns {@code handlers} in the annotated controller and in the one under paths. */
  static Stream<EndpointUnderTest> listAnnotatedAndPaths(String... handlers) {
    return combinePaths(PREFIXES.subList(0, 2), handlers);
  }

  /** Returns the path prefix of each controller. */
  static Stream<EndpointUnderTest> listPrefixes() {
    return combinePaths(PREFIXES, "");
  }

  static Stream<EndpointUnderTest> listUnproxiedPrefixes() {
    return listAnnotatedAndPaths("");
  }

  private static Stream<EndpointUnderTest> combinePaths(List<String> prefixes, String... handlers) {
    return Stream.of(WebStack.values())
        .flatMap(stack ->
            prefixes.stream()
                .flatMap(prefix ->
                    Stream.of(handlers)
                        .map(handler -> new EndpointUnderTest(stack, prefix + handler))));
  }

  TestHttpClient createClient() {
    return createClient("");
  }

  TestHttpClient createClient(String handler) {
    return new TestHttpClient(stack.getApplication().port(), path + handler);
  }

  boolean isAnnotated() {
    return path.startsWith("/annotated");
  }
}
