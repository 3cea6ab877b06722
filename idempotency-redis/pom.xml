<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.idempotency</groupId>
    <artifactId>idempotency-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>idempotency-redis</artifactId>
  <name>Idempotency Redis</name>
  <description>The store on Redis and Valkey.</description>

  <properties>
    <!-- Most modules wait for these tests. -->
    <forkCount>2</forkCount>
    <module.name>dev.idempotency.redis</module.name>
    <!-- Redisson has an adapter for each line of Spring Data: 35 for Spring Boot 3.5. -->
    <redisson.spring-data>41</redisson.spring-data>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.idempotency</groupId>
      <artifactId>idempotency-core</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework.data</groupId>
      <artifactId>spring-data-redis</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>io.lettuce</groupId>
      <artifactId>lettuce-core</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>dev.idempotency</groupId>
      <artifactId>idempotency-test</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.idempotency</groupId>
      <artifactId>idempotency-test-servers</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>redis.clients</groupId>
      <artifactId>jedis</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>org.redisson</groupId>
      <artifactId>redisson-spring-data-${redisson.spring-data}</artifactId>
      <version>${redisson.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
