package dev.idempotency.spring.internal.web;

import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.core.io.Resource;

/**
 * The content that a returned {@link Resource} had when its handler returned. A stored reference to
 * a file or URL would replay later content. This is a stored format.
 *
 * @param content null if the content could not be stored
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record ResourceSnapshot(byte @Nullable [] content, @Nullable String filename) {

  private static final Logger log = LoggerFactory.getLogger(ResourceSnapshot.class);

  /** The part of the result size limit that is reserved for the status and the headers. */
  private static final int RESERVED_BYTES = 16 << 10;

  /** Returns whether {@code value} is a resource whose content is not in memory. */
  static boolean isExternalResource(@Nullable Object value) {
    return value instanceof Resource && !(value instanceof ByteArrayResource);
  }

  /**
   * Copies the content of {@code resource}, unless it can be read only once, cannot be read, or
   * does not fit into {@code maxResultBytes}.
   */
  static ResourceSnapshot copyResource(Resource resource, int maxResultBytes) {
    int limit = Math.max(maxResultBytes - RESERVED_BYTES, maxResultBytes / 2);
    if (!resource.isOpen()) {
      try (InputStream input = resource.getInputStream()) {
        byte[] content = input.readNBytes(limit);
        if (input.read() < 0) {
          return new ResourceSnapshot(content, resource.getFilename());
        }
      } catch (IOException e) {
        log.warn("Cannot read {}; duplicates will get status 410", resource, e);
      }
    }
    return new ResourceSnapshot(null, null);
  }

  /** Returns a resource with the stored content, or null if there is none. */
  @Nullable Resource toResource() {
    return content == null
        ? null
        : new ByteArrayResource(content) {
          @Override
          public @Nullable String getFilename() {
            return filename; // Spring derives the media type from it.
          }
        };
  }
}
