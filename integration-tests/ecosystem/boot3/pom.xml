<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.idempotency</groupId>
    <artifactId>idempotency-ecosystem-tests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>idempotency-ecosystem-tests-boot3</artifactId>
  <name>Idempotency Ecosystem Tests on Spring Boot 3</name>

  <properties>
    <!-- All tests: by default they are only compiled. See docs/contributing.md. -->
    <excludedGroups>any() | none()</excludedGroups>
    <spring-boot.version>3.5.16</spring-boot.version>
    <springdoc.version>2.9.1</springdoc.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.github.resilience4j</groupId>
      <artifactId>resilience4j-spring-boot3</artifactId>
      <version>${resilience4j.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
