spring:
  main:
    banner-mode: off
logging:
  level:
    root: warn
idempotency:
  store: jdbc # Embedded H2 here. Use a persistent database in production.
