package dev.idempotency.spring.internal.web.servlet;

import dev.idempotency.spring.internal.web.BodyCanonicalizer;
import dev.idempotency.spring.internal.web.BodyContent;
import dev.idempotency.spring.internal.web.BufferLimiter;
import dev.idempotency.spring.internal.web.HttpIdempotencySupport;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.Part;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.springframework.web.multipart.MultipartFile;
import org.springframework.web.multipart.MultipartHttpServletRequest;
import org.springframework.web.multipart.support.StandardMultipartHttpServletRequest;

/** Reads the parts that a multipart resolver has parsed. */
final class ServletMultipartContent {

  private final HttpIdempotencySupport httpSupport;
  private final BufferLimiter.Reservation reservation;
  private final HttpServletRequest request;

  ServletMultipartContent(
      HttpIdempotencySupport httpSupport,
      BufferLimiter.Reservation reservation,
      HttpServletRequest request) {
    this.httpSupport = httpSupport;
    this.reservation = reservation;
    this.request = request;
  }

  BodyContent readContent(MultipartHttpServletRequest multipart)
      throws IOException, ServletException {
    // With lazy resolution, this throws the MultipartException that the handler would get.
    var files = multipart.getMultiFileMap();
    if (multipart instanceof StandardMultipartHttpServletRequest) {
      return BodyContent.fromParsed(readParts());
    }
    // Another resolver, or a mock, does not expose its files through getParts.
    BodyCanonicalizer.Parts parts = new BodyCanonicalizer.Parts();
    long totalSize = 0;
    for (MultipartFile file : files.values().stream().flatMap(List::stream).toList()) {
      totalSize = reserveBytes(totalSize + file.getSize());
      parts.add(
          List.of(
              "name", file.getName(),
              "filename", String.valueOf(file.getOriginalFilename()),
              "content-type", String.valueOf(file.getContentType())),
          file.getBytes());
    }
    return BodyContent.fromParsed(parts.getCanonicalForm())
        .withInput("parameters", ServletParameters.copyParameterMap(request))
        .withVersion1(this::readVersion1Contents);
  }

  List<Object> readVersion1Contents() {
    try {
      return List.of(readParts());
    } catch (IOException | ServletException | IllegalStateException e) {
      return List.of(e.getClass().getName()); // No version 1 record exists for such a request.
    }
  }

  private Object readParts() throws IOException, ServletException {
    BodyCanonicalizer.Parts parts = new BodyCanonicalizer.Parts();
    long totalSize = 0;
    for (Part part : request.getParts()) {
      totalSize = reserveBytes(totalSize + part.getSize());
      // A mock's parts have no Content-Disposition header.
      List<String> headers = new ArrayList<>(List.of("name", part.getName()));
      for (String name : part.getHeaderNames()) {
        part.getHeaders(name).forEach(value -> headers.addAll(List.of(name, value)));
      }
      try (InputStream content = part.getInputStream()) {
        parts.add(headers, content.readAllBytes());
      }
    }
    return parts.getCanonicalForm();
  }

  private long reserveBytes(long totalSize) {
    httpSupport.checkBodySize(totalSize);
    reservation.awaitCapacity(totalSize);
    return totalSize;
  }
}
