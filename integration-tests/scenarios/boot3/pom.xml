<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.idempotency</groupId>
    <artifactId>idempotency-scenarios</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>idempotency-scenarios-boot3</artifactId>
  <name>Idempotency Scenarios on Spring Boot 3</name>

  <properties>
    <excludedGroups>load,slow</excludedGroups>
    <spring-boot.version>3.5.16</spring-boot.version>
    <json.starter>spring-boot-starter-json</json.starter>
    <mybatis-starter.version>3.0.5</mybatis-starter.version>
  </properties>
</project>
