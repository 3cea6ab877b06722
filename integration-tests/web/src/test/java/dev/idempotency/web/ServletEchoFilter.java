package dev.idempotency.web;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.springframework.web.util.ContentCachingRequestWrapper;

/** Wraps a request as applications do. The X-Filter header selects the wrapper. */
class ServletEchoFilter extends HttpFilter {

  static final List<String> NAMES =
      List.of("none", "alice", "xss", "cache", "gzip", "log", "parameter");

  @Override
  protected void doFilter(
      HttpServletRequest request, HttpServletResponse response, FilterChain chain)
      throws IOException, ServletException {
    String name = request.getHeader("X-Filter");
    if (name.equals("parameter")) {
      request.getParameter("token");
    } else if (name.equals("consume")) {
      request.setAttribute("body", request.getInputStream().readAllBytes());
    }
    chain.doFilter(
        switch (name) {
          case "alice", "dave" -> new LoginRequest(request, name);
          case "xss" -> new XssRequest(request);
          case "cache" -> new CachedBodyRequest(request);
          case "gzip" -> new GzipRequest(request);
          case "log" -> new ContentCachingRequestWrapper(request, 1024);
          case "opaque" -> hideContainer(request);
          default -> request;
        },
        new ApplicationResponse(response));
  }

  /** Returns a request that cannot be unwrapped to Tomcat's, like that of another container. */
  private static HttpServletRequest hideContainer(HttpServletRequest request) {
    return (HttpServletRequest)
        Proxy.newProxyInstance(
            ServletEchoFilter.class.getClassLoader(),
            new Class<?>[] {HttpServletRequest.class},
            (_, method, arguments) -> {
              try {
                return method.invoke(request, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }

  static final class ApplicationResponse extends HttpServletResponseWrapper {

    ApplicationResponse(HttpServletResponse response) {
      super(response);
    }
  }

  static final class LoginRequest extends HttpServletRequestWrapper {

    private final String userId;

    LoginRequest(HttpServletRequest request, String userId) {
      super(request);
      this.userId = userId;
    }

    @Override
    public String getParameter(String name) {
      return name.equals("userId") ? userId : super.getParameter(name);
    }

    @Override
    public String[] getParameterValues(String name) {
      return name.equals("userId") ? new String[] {userId} : super.getParameterValues(name);
    }
  }

  private abstract static class BodyRequest extends HttpServletRequestWrapper {

    private BufferedReader reader;

    BodyRequest(HttpServletRequest request) {
      super(request);
    }

    @Override
    public BufferedReader getReader() throws IOException {
      if (reader == null) {
        reader =
            new BufferedReader(
                new InputStreamReader(getInputStream(), Charset.forName(getCharacterEncoding())));
      }
      return reader;
    }
  }

  private static final class XssRequest extends BodyRequest {

    XssRequest(HttpServletRequest request) {
      super(request);
    }

    @Override
    public String[] getParameterValues(String name) {
      String[] values = super.getParameterValues(name);
      return values == null
          ? null
          : Arrays.stream(values).map(value -> value.replace("<", "&lt;")).toArray(String[]::new);
    }

    @Override
    public ServletInputStream getInputStream() throws IOException {
      String text = new String(super.getInputStream().readAllBytes(), ISO_8859_1);
      return new StreamAdapter(
          new ByteArrayInputStream(text.replace("<", "&lt;").getBytes(ISO_8859_1)));
    }
  }

  private static final class CachedBodyRequest extends BodyRequest {

    private final byte[] body;

    CachedBodyRequest(HttpServletRequest request) throws IOException {
      super(request);
      body = request.getInputStream().readAllBytes();
    }

    @Override
    public ServletInputStream getInputStream() {
      return new StreamAdapter(new ByteArrayInputStream(body));
    }
  }

  private static final class GzipRequest extends BodyRequest {

    private final ServletInputStream body;

    GzipRequest(HttpServletRequest request) throws IOException {
      super(request);
      body = new StreamAdapter(new GZIPInputStream(request.getInputStream()));
    }

    @Override
    public ServletInputStream getInputStream() {
      return body;
    }
  }

  @SuppressWarnings("InputStreamSlowMultibyteRead") // As such wrappers are commonly written.
  private static final class StreamAdapter extends ServletInputStream {

    private final InputStream delegate;

    StreamAdapter(InputStream delegate) {
      this.delegate = delegate;
    }

    @Override
    public int read() throws IOException {
      return delegate.read();
    }

    @Override
    public boolean isFinished() {
      return false;
    }

    @Override
    public boolean isReady() {
      return true;
    }

    @Override
    public void setReadListener(ReadListener listener) {
      throw new UnsupportedOperationException();
    }
  }
}
