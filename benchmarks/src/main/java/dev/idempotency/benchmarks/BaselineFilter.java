package dev.idempotency.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import org.springframework.web.filter.OncePerRequestFilter;
import org.springframework.web.util.ContentCachingResponseWrapper;

/** A servlet filter that uses the baseline. It hashes the raw body and stores no headers. */
final class BaselineFilter extends OncePerRequestFilter {

  private final Baseline baseline;

  BaselineFilter(Baseline baseline) {
    this.baseline = baseline;
  }

  @Override
  protected void doFilterInternal(
      HttpServletRequest request, HttpServletResponse response, FilterChain chain)
      throws IOException, ServletException {
    String key = request.getHeader("Idempotency-Key");
    byte[] body = request.getInputStream().readAllBytes();
    byte[] hash = Baseline.sha256(body);
    Baseline.Entry entry = baseline.read(key);
    if (entry == null && baseline.claim(key, hash)) {
      ContentCachingResponseWrapper cachingResponse = new ContentCachingResponseWrapper(response);
      chain.doFilter(withBody(request, body), cachingResponse);
      baseline.write(
          key,
          hash,
          new Receipt(
              key,
              cachingResponse.getStatus(),
              new String(cachingResponse.getContentAsByteArray(), UTF_8)));
      cachingResponse.copyBodyToResponse();
      return;
    }
    Receipt first =
        entry == null || !entry.requestHash().equals(Baseline.toHex(hash)) ? null : entry.result();
    response.setStatus(first == null ? 409 : (int) first.number());
    if (first != null) {
      response.getOutputStream().write(first.text().getBytes(UTF_8));
    }
  }

  static HttpServletRequest withBody(HttpServletRequest request, byte[] body) {
    return new HttpServletRequestWrapper(request) {
      @Override
      public ServletInputStream getInputStream() {
        return new ByteArrayServletInputStream(new ByteArrayInputStream(body));
      }
    };
  }

  private static final class ByteArrayServletInputStream extends ServletInputStream {

    private final ByteArrayInputStream bytes;

    ByteArrayServletInputStream(ByteArrayInputStream bytes) {
      this.bytes = bytes;
    }

    @Override
    public int read() {
      return bytes.read();
    }

    @Override
    public int read(byte[] buffer, int offset, int length) {
      return bytes.read(buffer, offset, length);
    }

    @Override
    public boolean isFinished() {
      return bytes.available() == 0;
    }

    @Override
    public boolean isReady() {
      return true;
    }

    @Override
    public void setReadListener(ReadListener listener) {
      throw new UnsupportedOperationException("Non-blocking reads are not supported");
    }
  }
}
