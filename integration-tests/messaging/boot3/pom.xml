<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.idempotency</groupId>
    <artifactId>idempotency-messaging-tests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>idempotency-messaging-tests-boot3</artifactId>
  <name>Idempotency Messaging Tests on Spring Boot 3</name>

  <properties>
    <!-- All tests: by default they are only compiled. See docs/contributing.md. -->
    <excludedGroups>any() | none()</excludedGroups>
    <!-- The boot4 module checks the same sources. -->
    <error-prone>-Xplugin:ErrorProne -XepDisableAllChecks</error-prone>
    <spring-boot.version>3.5.16</spring-boot.version>
    <artemis.group>org.apache.activemq</artemis.group>
    <kafka.starter>spring-boot-starter</kafka.starter>
    <rabbit.starter>spring-boot-starter-amqp</rabbit.starter>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.springframework.kafka</groupId>
      <artifactId>spring-kafka</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
