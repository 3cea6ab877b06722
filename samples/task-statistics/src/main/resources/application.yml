spring:
  main:
    banner-mode: off
  datasource:
    url: jdbc:h2:mem:statistics;MODE=MySQL;DB_CLOSE_DELAY=-1
  sql:
    init:
      mode: always
  kafka:
    producer:
      value-serializer: org.springframework.kafka.support.serializer.JacksonJsonSerializer
    consumer:
      group-id: statistics
      auto-offset-reset: earliest
      value-deserializer: org.springframework.kafka.support.serializer.JacksonJsonDeserializer
      properties:
        spring.json.trusted.packages: com.example.statistics
    listener:
      concurrency: 2

idempotency:
  jdbc:
    initialize-schema: always

statistics:
  topic: item-results

logging:
  level:
    root: warn
    kafka: error
    org.apache: error
