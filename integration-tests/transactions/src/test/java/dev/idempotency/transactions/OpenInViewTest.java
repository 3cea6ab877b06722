package dev.idempotency.transactions;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.Idempotent;
import dev.idempotency.transactions.TestApplications.Store;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.OneToMany;
import jakarta.persistence.PersistenceContext;
import jakarta.persistence.Version;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.WebApplicationType;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** With open-in-view, the entity manager is created before the transaction and outlives it. */
class OpenInViewTest {

  @RegisterExtension
  static final TestApplications APPLICATIONS =
      new TestApplications(
          builder ->
              builder
                  .web(WebApplicationType.SERVLET)
                  .properties(
                      TestApplications.WITH_JPA,
                      "spring.jpa.open-in-view=true",
                      "spring.jpa.hibernate.ddl-auto=update",
                      "server.address=127.0.0.1",
                      "server.port=0"),
          TestApplications.PrimaryPool.class,
          CartService.class,
          CartController.class);

  @ParameterizedTest
  @CsvSource({
    "JDBC,service",
    "JDBC,handler",
    "JDBC,future",
    "REDIS,service",
    "REDIS,handler",
    "REDIS,future"
  })
  void replayHasGeneratedIdsAndVersion(Store store, String path) throws Exception {
    long cartId = APPLICATIONS.getBean(store, CartService.class).createCart();
    String port = APPLICATIONS.getContext(store).getEnvironment().getProperty("local.server.port");
    HttpRequest request =
        HttpRequest.newBuilder(
                URI.create("http://127.0.0.1:%s/%s/%d".formatted(port, path, cartId)))
            .POST(HttpRequest.BodyPublishers.noBody())
            .build();

    try (HttpClient client = HttpClient.newHttpClient()) {
      String first = client.send(request, HttpResponse.BodyHandlers.ofString()).body();
      String replay = client.send(request, HttpResponse.BodyHandlers.ofString()).body();

      assertThat(first).contains("\"version\":1").doesNotContain("null");
      assertThat(replay).isEqualTo(first);
    }
  }

  @Entity(name = "Cart")
  public static class Cart {
    @Id @GeneratedValue public Long id;
    @Version public long version;

    @OneToMany(cascade = CascadeType.ALL)
    @JoinColumn
    public List<CartLine> lines = new ArrayList<>();
  }

  @Entity(name = "CartLine")
  public static class CartLine {
    @Id @GeneratedValue public Long id;
  }

  static class CartService {

    @PersistenceContext EntityManager entityManager;

    @Transactional
    public long createCart() {
      Cart cart = new Cart();
      entityManager.persist(cart);
      return cart.id;
    }

    @Idempotent(key = "#cartId")
    @Transactional
    public Cart addLine(long cartId) {
      return addLineUnguarded(cartId);
    }

    @Idempotent(key = "#cartId")
    @Transactional
    public CompletableFuture<Cart> addLineAsync(long cartId) {
      return CompletableFuture.completedFuture(addLineUnguarded(cartId));
    }

    public Cart addLineUnguarded(long cartId) {
      Cart cart = entityManager.find(Cart.class, cartId);
      cart.lines.add(new CartLine());
      return cart;
    }
  }

  @RestController
  static class CartController {

    @Autowired CartService service;
    @Autowired TransactionTemplate template;

    @PostMapping("/service/{cartId}")
    public Cart callService(@PathVariable long cartId) {
      return service.addLine(cartId);
    }

    @PostMapping("/future/{cartId}")
    public Cart callInTransaction(@PathVariable long cartId) {
      return template.execute(_ -> service.addLineAsync(cartId).join());
    }

    @PostMapping("/handler/{cartId}")
    @Idempotent(key = "#cartId")
    @Transactional
    public Cart addLine(@PathVariable long cartId) {
      return service.addLineUnguarded(cartId);
    }
  }
}
