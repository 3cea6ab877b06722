package dev.idempotency.recipes;

import dev.idempotency.IdempotencyException;
import dev.idempotency.Idempotent;
import dev.idempotency.recipes.proto.OrdersGrpc;
import dev.idempotency.recipes.proto.PlaceOrderRequest;
import dev.idempotency.recipes.proto.PlaceOrderResponse;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.stub.StreamObserver;
import java.security.Principal;
import java.util.UUID;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.grpc.server.GlobalServerInterceptor;
import org.springframework.grpc.server.exception.GrpcExceptionHandler;
import org.springframework.grpc.server.security.AuthenticationProcessInterceptor;
import org.springframework.grpc.server.security.GrpcSecurity;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.security.config.Customizer;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.stereotype.Component;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** The code of docs/tasks/grpc.md. */
interface GrpcRecipe {

  @Service
  class OrderService {

    private final JdbcClient jdbc;

    OrderService(JdbcClient jdbc) {
      this.jdbc = jdbc;
    }

    @Idempotent(name = "grpc.placeOrder", key = "#request.requestId", scope = "#caller.name")
    @Transactional
    public String placeOrder(PlaceOrderRequest request, Principal caller) {
      String id = UUID.randomUUID().toString();
      jdbc.sql("INSERT INTO orders VALUES (?, ?, ?)")
          .params(id, caller.getName(), request.getProduct())
          .update();
      return id;
    }
  }

  @Service
  class OrderEndpoint extends OrdersGrpc.OrdersImplBase {

    private final OrderService orders;

    OrderEndpoint(OrderService orders) {
      this.orders = orders;
    }

    @Override
    public void placeOrder(PlaceOrderRequest request, StreamObserver<PlaceOrderResponse> observer) {
      String id =
          orders.placeOrder(request, SecurityContextHolder.getContext().getAuthentication());
      observer.onNext(PlaceOrderResponse.newBuilder().setOrderId(id).build());
      observer.onCompleted();
    }
  }

  @Component
  class IdempotencyStatuses implements GrpcExceptionHandler {

    @Override
    public StatusException handleException(Throwable exception) {
      if (!(exception instanceof IdempotencyException e)) {
        return null;
      }
      Status status =
          switch (e.code()) {
            case "invalid-key", "request-mismatch" -> Status.INVALID_ARGUMENT;
            case "request-in-progress", "lease-lost" -> Status.ABORTED;
            case "store-unavailable" -> Status.UNAVAILABLE;
            case "duplicate-request", "result-unavailable" -> Status.ALREADY_EXISTS;
            case "outcome-unknown" -> Status.FAILED_PRECONDITION;
            default -> Status.INTERNAL;
          };
      return status.withDescription(e.code()).withCause(e).asException();
    }
  }

  @Configuration
  class GrpcSecurityConfiguration {

    @Bean
    @GlobalServerInterceptor
    AuthenticationProcessInterceptor grpcAuthentication(GrpcSecurity grpc) throws Exception {
      return grpc.authorizeRequests(requests -> requests.allRequests().authenticated())
          .httpBasic(Customizer.withDefaults())
          .build();
    }
  }
}
