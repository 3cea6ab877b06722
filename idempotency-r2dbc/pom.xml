<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.idempotency</groupId>
    <artifactId>idempotency-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>idempotency-r2dbc</artifactId>
  <name>Idempotency R2DBC</name>
  <description>Stores records in a table of MySQL, MariaDB and PostgreSQL, through an R2DBC driver.</description>

  <properties>
    <module.name>dev.idempotency.r2dbc</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.idempotency</groupId>
      <artifactId>idempotency-jdbc</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework</groupId>
      <artifactId>spring-r2dbc</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>org.postgresql</groupId>
      <artifactId>r2dbc-postgresql</artifactId>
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
      <groupId>org.springframework</groupId>
      <artifactId>spring-jdbc</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.asyncer</groupId>
      <artifactId>r2dbc-mysql</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.mariadb</groupId>
      <artifactId>r2dbc-mariadb</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.r2dbc</groupId>
      <artifactId>r2dbc-pool</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.r2dbc</groupId>
      <artifactId>r2dbc-proxy</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <testResources>
      <!-- Both stores read the same frozen tables. -->
      <testResource>
        <directory>../idempotency-jdbc/src/test/resources</directory>
        <includes>
          <include>frozen/**</include>
        </includes>
      </testResource>
    </testResources>
  </build>
</project>
