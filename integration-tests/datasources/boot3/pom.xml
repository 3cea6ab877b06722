<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.idempotency</groupId>
    <artifactId>idempotency-datasources-tests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>idempotency-datasources-tests-boot3</artifactId>
  <name>Idempotency DataSource Tests on Spring Boot 3</name>

  <properties>
    <!-- All tests: by default they are only compiled. See docs/contributing.md. -->
    <excludedGroups>any() | none()</excludedGroups>
    <!-- The boot4 module checks the same sources. -->
    <error-prone>-Xplugin:ErrorProne -XepDisableAllChecks</error-prone>
    <spring-boot.version>3.5.16</spring-boot.version>
    <datasource-micrometer.version>1.3.1</datasource-micrometer.version>
    <p6spy-starter.version>1.12.1</p6spy-starter.version>
    <dynamic-datasource.starter>dynamic-datasource-spring-boot3-starter</dynamic-datasource.starter>
    <dynamic-datasource.version>4.3.1</dynamic-datasource.version>
  </properties>
</project>
