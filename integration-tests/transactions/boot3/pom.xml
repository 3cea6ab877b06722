<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.idempotency</groupId>
    <artifactId>idempotency-transactions-tests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>idempotency-transactions-tests-boot3</artifactId>
  <name>Idempotency Transaction Tests on Spring Boot 3</name>

  <properties>
    <!-- The boot4 module checks the same sources. -->
    <error-prone>-Xplugin:ErrorProne -XepDisableAllChecks</error-prone>
    <excludedGroups>load,slow</excludedGroups>
    <spring-boot.version>3.5.16</spring-boot.version>
    <dynamic-datasource.starter>dynamic-datasource-spring-boot3-starter</dynamic-datasource.starter>
    <dynamic-datasource.version>4.3.1</dynamic-datasource.version>
  </properties>
</project>
