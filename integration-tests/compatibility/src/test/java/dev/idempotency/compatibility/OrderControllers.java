package dev.idempotency.compatibility;

import dev.idempotency.Idempotent;
import dev.idempotency.NotHashed;
import dev.idempotency.compatibility.ExecutionRecorder.Receipt;
import dev.idempotency.compatibility.OrderService.Order;
import java.net.URI;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ResponseEntity;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestPart;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** The handlers. Each runs on both Spring MVC and WebFlux. */
final class OrderControllers {

  private OrderControllers() {}

  record OrderForm(@Nullable String name, @Nullable List<String> tag, @Nullable String flag) {}

  record Callback(String id, int amount, boolean refund, @NotHashed String sentAt) {}

  /** Guarded by {@code idempotency.http.paths}. */
  @RestController
  @RequestMapping("/paths")
  static class PathsController {

    final ExecutionRecorder recorder;

    PathsController(ExecutionRecorder recorder) {
      this.recorder = recorder;
    }

    @PostMapping("/json")
    public ResponseEntity<Receipt> postJson(@RequestBody Order order) {
      return ResponseEntity.created(URI.create("/orders/" + order.id()))
          .body(recorder.execute(order.id()));
    }

    @RequestMapping("/form")
    public Receipt postForm(@ModelAttribute OrderForm form) {
      return recorder.execute(form);
    }

    @PostMapping("/multipart")
    public Receipt postMultipart(@RequestPart("file") byte[] file) {
      return recorder.execute(file.length);
    }

    @PostMapping("/header")
    public Receipt postWithHeader(
        @RequestHeader("Shop-Id") String shopId, @RequestBody Order order) {
      return recorder.execute(shopId);
    }
  }

  /** The same handlers, guarded by annotation, and others whose keys require a caller. */
  @RestController
  @RequestMapping("/annotated")
  static class AnnotatedController extends PathsController {

    AnnotatedController(ExecutionRecorder recorder) {
      super(recorder);
    }

    @Override
    @Idempotent(name = "web.json")
    @Transactional
    public ResponseEntity<Receipt> postJson(Order order) {
      return super.postJson(order);
    }

    @Override
    @Idempotent(name = "web.form")
    public Receipt postForm(OrderForm form) {
      return super.postForm(form);
    }

    @Override
    @Idempotent(name = "web.multipart")
    public Receipt postMultipart(byte[] file) {
      return super.postMultipart(file);
    }

    @Override
    @Idempotent(name = "web.header")
    public Receipt postWithHeader(String shopId, Order order) {
      return super.postWithHeader(shopId, order);
    }

    @Idempotent(name = "web.scoped", scope = "#tenant")
    @PostMapping("/scoped")
    public Receipt postScoped(
        @RequestHeader("X-Tenant-Id") String tenant, @RequestBody Order order) {
      return recorder.execute(tenant);
    }

    @Idempotent(name = "web.fingerprint", fingerprint = "#order")
    @PostMapping("/fingerprint")
    public Receipt postWithFingerprint(@RequestBody Order order) {
      return recorder.execute(order.id());
    }

    @Idempotent(name = "web.callback")
    @PostMapping("/callback")
    public Receipt postCallback(@RequestBody Callback callback) {
      return recorder.execute(callback.id());
    }

    @Idempotent(name = "web.mono")
    @PostMapping("/mono")
    public Mono<Receipt> postAsync(@RequestBody Order order) {
      return Mono.just(recorder.execute(order.id()));
    }

    @Idempotent(name = "web.hashed-json", key = "#requestHash", ttl = "1d")
    @PostMapping("/hashed/json")
    public Receipt submitJson(@RequestHeader("Shop-Id") String shopId, @RequestBody Order order) {
      return recorder.execute(order.id());
    }

    @Idempotent(name = "web.hashed-form", key = "#requestHash", ttl = "1d")
    @RequestMapping("/hashed/form")
    public Receipt submitForm(@ModelAttribute OrderForm form) {
      return recorder.execute(form);
    }

    @Idempotent(name = "web.hashed-multipart", key = "#requestHash", ttl = "1d")
    @PostMapping("/hashed/multipart")
    public Receipt submitMultipart(@RequestPart("file") byte[] file) {
      return recorder.execute(file.length);
    }

    @Idempotent(name = "web.hashed-callback", key = "#requestHash", ttl = "1d")
    @PostMapping("/hashed/callback")
    public Receipt submitCallback(@RequestBody Callback callback) {
      return recorder.execute(callback.id());
    }
  }

  /** Handlers whose key does not require a caller. */
  @RestController
  @RequestMapping("/business")
  static class BusinessKeyController {

    private final ExecutionRecorder recorder;
    private final OrderService service;

    BusinessKeyController(ExecutionRecorder recorder, OrderService service) {
      this.recorder = recorder;
      this.service = service;
    }

    @Idempotent(name = "web.business", key = "#order.id")
    @PostMapping("/handler")
    public Receipt place(@RequestBody Order order) {
      return recorder.execute(order.id());
    }

    @PostMapping("/service")
    public Mono<Receipt> reserve(@RequestBody Order order) {
      return service.reserve(order);
    }

    @PostMapping("/hashed-service")
    public Mono<Receipt> submit(@RequestBody Order order) {
      return service.submitScoped(order);
    }
  }
}
