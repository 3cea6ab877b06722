package dev.idempotency.web;

import dev.idempotency.Idempotent;
import dev.idempotency.StoreFailureException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.io.FileSystemResource;
import org.springframework.core.io.InputStreamResource;
import org.springframework.core.io.Resource;
import org.springframework.core.io.UrlResource;
import org.springframework.http.ResponseEntity;
import org.springframework.stereotype.Service;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** Handlers that return the content of {@link #file} as a {@link Resource}. */
@Configuration(proxyBeanMethods = false)
class ResourceApi {

  static volatile Path file;

  private static Resource createResource(String kind) throws IOException {
    return switch (kind) {
      case "file" -> new FileSystemResource(file.toString());
      case "path" -> new FileSystemResource(file);
      case "url" -> new UrlResource(file.toUri());
      default -> new InputStreamResource(Files.newInputStream(file));
    };
  }

  record Report(Resource content) {}

  @Service
  static class ReportService {

    @Idempotent(key = "#key", shared = true)
    public Report createReport(String key) {
      return new Report(new FileSystemResource(file.toString()));
    }
  }

  @RestController
  static class ResourceHandlers {

    @PostMapping("/paths/resource")
    public Resource getUnderPaths(@RequestParam String kind) throws IOException {
      return createResource(kind);
    }

    @PostMapping("/paths/upload")
    public Mono<Integer> runWork(@RequestHeader("X-Filter") String workId) {
      return HandlerBehavior.findById(workId).executeAsMono().thenReturn(1);
    }

    @PostMapping("/unguarded/store-failure")
    public String failPermanently() {
      throw new StoreFailureException("The table does not exist", null);
    }
  }

  @RestController
  static class AnnotatedResourceHandlers {

    @Idempotent
    @PostMapping("/annotated/resource")
    public Resource getResource(@RequestParam String kind) throws IOException {
      return createResource(kind);
    }

    @Idempotent
    @PostMapping("/entity/resource")
    public Mono<ResponseEntity<Resource>> getEntity(@RequestParam String kind) throws IOException {
      return Mono.just(ResponseEntity.ok(createResource(kind)));
    }

    @Idempotent
    @PostMapping("/wildcard/resource")
    public ResponseEntity<?> getWildcardEntity(@RequestParam String kind) throws IOException {
      return ResponseEntity.ok(createResource(kind));
    }

    @Idempotent
    @PostMapping("/subtype-entity/resource")
    public ResponseEntity<FileSystemResource> getSubtypeEntity() {
      return ResponseEntity.ok(new FileSystemResource(file));
    }

    @Idempotent
    @PostMapping("/subtype/resource")
    public FileSystemResource getSubtype() {
      return new FileSystemResource(file.toString());
    }
  }
}
