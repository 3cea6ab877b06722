<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.idempotency</groupId>
    <artifactId>idempotency-recipe-tests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>idempotency-recipe-tests-boot3</artifactId>
  <name>Idempotency Recipe Tests on Spring Boot 3</name>

  <properties>
    <!-- All tests: by default they are only compiled. See docs/contributing.md. -->
    <excludedGroups>any() | none()</excludedGroups>
    <!-- The boot4 module checks the same sources. -->
    <error-prone>-Xplugin:ErrorProne -XepDisableAllChecks</error-prone>
    <spring-boot.version>3.5.16</spring-boot.version>
    <spring-cloud-stream.version>4.3.0</spring-cloud-stream.version>
  </properties>
</project>
