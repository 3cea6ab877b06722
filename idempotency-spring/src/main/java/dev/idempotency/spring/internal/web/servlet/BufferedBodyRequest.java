package dev.idempotency.spring.internal.web.servlet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import org.jspecify.annotations.Nullable;

/** A request whose body has been read from the connection for the request hash. */
abstract sealed class BufferedBodyRequest extends HttpServletRequestWrapper {

  private BufferedBodyRequest(HttpServletRequest request) {
    super(request);
  }

  static String getCharsetName(HttpServletRequest request) {
    return requireNonNullElse(request.getCharacterEncoding(), ISO_8859_1.name());
  }

  /**
   * The body is in the container's input buffer. Only {@code setReadListener} differs, because the
   * container would report the end of the body without reporting its data.
   */
  static final class ContainerBuffered extends BufferedBodyRequest {

    private @Nullable ServletInputStream stream;

    ContainerBuffered(HttpServletRequest request) {
      super(request);
    }

    @Override
    public ServletInputStream getInputStream() throws IOException {
      if (stream == null) {
        stream = new BufferedBodyStream(super.getInputStream());
      }
      return stream;
    }
  }

  /** The wrapped request cannot return its body again, so this one returns a copy. */
  static final class CopiedBody extends BufferedBodyRequest {

    private final ServletInputStream stream;
    private @Nullable BufferedReader reader;

    CopiedBody(HttpServletRequest request, byte[] body) {
      super(request);
      this.stream = new BufferedBodyStream(new ByteArrayInputStream(body));
    }

    @Override
    public ServletInputStream getInputStream() {
      return stream;
    }

    @Override
    @SuppressWarnings("JdkObsolete") // getReader must throw UnsupportedEncodingException.
    public BufferedReader getReader() throws IOException {
      if (reader == null) {
        reader = new BufferedReader(new InputStreamReader(stream, getCharsetName(this)));
      }
      return reader;
    }
  }

  /** The container has parsed the form and discarded its bytes. An empty body would be wrong. */
  static final class ParsedForm extends BufferedBodyRequest {

    ParsedForm(HttpServletRequest request) {
      super(request);
    }

    @Override
    public ServletInputStream getInputStream() {
      throw createException();
    }

    @Override
    public BufferedReader getReader() {
      throw createException();
    }

    private IllegalStateException createException() {
      return new IllegalStateException(
          "The container parsed the form of %s for the request hash, so its raw body is unavailable. Declare an InputStream or Reader parameter on the handler."
              .formatted(getRequestURI()));
    }
  }

  /** A stream whose bytes are all in memory. */
  private static final class BufferedBodyStream extends ServletInputStream {

    private final InputStream delegate;

    BufferedBodyStream(InputStream delegate) {
      this.delegate = delegate;
    }

    @Override
    public int read() throws IOException {
      return delegate.read();
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
      return delegate.read(buffer, offset, length);
    }

    @Override
    public int available() throws IOException {
      return delegate.available();
    }

    @Override
    public void close() throws IOException {
      delegate.close();
    }

    @Override
    public boolean isFinished() {
      return delegate instanceof ServletInputStream container
          ? container.isFinished()
          : ((ByteArrayInputStream) delegate).available() == 0;
    }

    @Override
    public boolean isReady() {
      return true;
    }

    @Override
    public void setReadListener(ReadListener listener) {
      try {
        listener.onDataAvailable();
        listener.onAllDataRead();
      } catch (IOException e) {
        listener.onError(e);
      }
    }
  }
}
