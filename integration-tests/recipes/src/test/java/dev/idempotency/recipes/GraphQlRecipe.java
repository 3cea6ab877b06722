package dev.idempotency.recipes;

import dev.idempotency.IdempotencyException;
import dev.idempotency.Idempotent;
import graphql.GraphQLError;
import graphql.GraphqlErrorBuilder;
import java.security.Principal;
import java.util.Map;
import java.util.UUID;
import org.slf4j.LoggerFactory;
import org.springframework.graphql.data.method.annotation.Argument;
import org.springframework.graphql.data.method.annotation.GraphQlExceptionHandler;
import org.springframework.graphql.data.method.annotation.MutationMapping;
import org.springframework.graphql.execution.ErrorType;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.stereotype.Controller;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.ControllerAdvice;

/** The code of docs/tasks/graphql.md. */
interface GraphQlRecipe {

  record Order(String id, String product) {}

  @Controller
  class OrderController {

    private final JdbcClient jdbc;

    OrderController(JdbcClient jdbc) {
      this.jdbc = jdbc;
    }

    @MutationMapping
    @PreAuthorize("isAuthenticated()")
    @Idempotent(name = "graphql.placeOrder", key = "#requestId", scope = "#caller.name")
    @Transactional
    public Order placeOrder(
        @Argument String requestId, @Argument String product, Principal caller) {
      String id = UUID.randomUUID().toString();
      jdbc.sql("INSERT INTO orders VALUES (?, ?, ?)")
          .params(id, caller.getName(), product)
          .update();
      return new Order(id, product);
    }
  }

  @ControllerAdvice
  class IdempotencyErrors {

    @GraphQlExceptionHandler
    GraphQLError mapException(IdempotencyException e, GraphqlErrorBuilder<?> error) {
      boolean retryable =
          switch (e.code()) {
            case "request-in-progress", "lease-lost", "store-unavailable" -> true;
            default -> false;
          };
      ErrorType type =
          switch (e.code()) {
            case "invalid-key", "request-mismatch", "duplicate-request" -> ErrorType.BAD_REQUEST;
            default -> ErrorType.INTERNAL_ERROR;
          };
      if (type == ErrorType.INTERNAL_ERROR) {
        LoggerFactory.getLogger(getClass()).warn("A mutation failed with {}", e.code(), e);
      }
      return error
          .errorType(type)
          .message(e.code())
          .extensions(Map.of("code", e.code(), "retryable", retryable))
          .build();
    }
  }
}
