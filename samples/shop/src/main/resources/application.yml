spring:
  application:
    name: shop
  sql:
    init:
      mode: always

idempotency:
  store: jdbc
  ttl: 24h
  jdbc:
    initialize-schema: always

---
spring:
  config:
    activate:
      on-profile: postgresql
  datasource:
    url: jdbc:postgresql://localhost/shop
    username: shop

---
spring:
  config:
    activate:
      on-profile: mysql
  datasource:
    url: jdbc:mysql://localhost/shop
    username: shop

---
spring:
  config:
    activate:
      on-profile: mariadb
  datasource:
    url: jdbc:mariadb://localhost/shop
    username: shop

---
# The records go to Redis. The stock stays in the database.
spring:
  config:
    activate:
      on-profile: redis

idempotency:
  store: redis
