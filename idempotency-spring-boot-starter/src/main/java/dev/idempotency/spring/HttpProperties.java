package dev.idempotency.spring;

import dev.idempotency.spring.internal.web.HttpSettings;
import java.util.List;
import java.util.Set;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The {@code idempotency.http} properties.
 *
 * @param paths Path patterns under which a request with the key header is idempotent without an
 *     annotation.
 * @param methods HTTP methods to which the path patterns apply.
 * @param required Whether a request that matches the path patterns is rejected if it has no key
 *     header.
 * @param header Name of the request header that contains the key.
 * @param shared Whether all callers share one key space, as in an API without authentication.
 * @param maxWait Maximum time that a duplicate with a header key waits for the request in progress.
 * @param maxBodySize Maximum size of the body of an idempotent request.
 * @param maxBufferedSize Maximum total size of the request bodies that are buffered concurrently.
 *     Defaults to one sixteenth of the maximum heap size, and at least the maximum body size.
 * @param storedStatuses Error status codes whose responses are stored and replayed.
 * @param problemTypePrefix Prefix of the type URI in problem detail responses.
 * @param hashedHeaders Request headers that are included in the hash of every call made during a
 *     request.
 */
public record HttpProperties(
    @DefaultValue List<String> paths,
    @DefaultValue({"POST", "PATCH"}) List<String> methods,
    @DefaultValue("false") boolean required,
    @DefaultValue("Idempotency-Key") String header,
    @DefaultValue("false") boolean shared,
    @DefaultValue("0s") String maxWait,
    @DefaultValue("10MB") String maxBodySize,
    @DefaultValue("") String maxBufferedSize,
    @DefaultValue Set<Integer> storedStatuses,
    @DefaultValue("urn:idempotency:problem:") String problemTypePrefix,
    @DefaultValue({"X-Tenant-Id", "Tenant-Id"}) List<String> hashedHeaders)
    implements HttpSettings {}
