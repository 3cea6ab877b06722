package dev.idempotency.spring.internal.web.servlet;

import static java.util.Objects.requireNonNull;

import jakarta.servlet.ServletRequest;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.util.ReflectionUtils;

/**
 * Reads a body from Tomcat's input buffer and puts it back. Tomcat then serves {@code
 * getParameter}, {@code getInputStream} and {@code getReader} as if the body had not been read,
 * with its own parser, limits and errors.
 *
 * <p>The Servlet API has no such operation, so this class uses reflection. Tomcat resets all the
 * affected state when it recycles the request.
 */
final class TomcatInputBuffer {

  private static final Logger log = LoggerFactory.getLogger(TomcatInputBuffer.class);

  private static final ClassValue<Optional<Accessors>> ACCESSORS =
      new ClassValue<>() {
        @Override
        protected Optional<Accessors> computeValue(Class<?> type) {
          if (!type.getName().equals("org.apache.catalina.connector.RequestFacade")) {
            return Optional.empty();
          }
          try {
            return Optional.of(new Accessors(type));
          } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            log.info("Tomcat's input buffer is not accessible; using only the Servlet API", e);
            return Optional.empty();
          }
        }
      };

  private final Accessors accessors;
  private final Object request;
  private final boolean usedInputStream;
  private final boolean parsedParameters;

  private TomcatInputBuffer(Accessors accessors, Object request) {
    this.accessors = accessors;
    this.request = request;
    this.usedInputStream = (Boolean) getField(accessors.usingInputStream, request);
    this.parsedParameters = (Boolean) getField(accessors.parametersParsed, request);
  }

  /**
   * Returns the buffer of {@code containerRequest}. Returns null if that is not Tomcat's, or if its
   * body has been opened as a reader, which holds decoded characters.
   */
  static @Nullable TomcatInputBuffer findBuffer(ServletRequest containerRequest) {
    Accessors accessors = ACCESSORS.get(containerRequest.getClass()).orElse(null);
    if (accessors == null) {
      return null;
    }
    Object request = getField(accessors.request, containerRequest);
    return (Boolean) getField(accessors.usingReader, request)
        ? null
        : new TomcatInputBuffer(accessors, request);
  }

  /** Returns whether the application had called {@code getInputStream}. */
  boolean wasStreamOpened() {
    return usedInputStream;
  }

  /** Returns whether any byte of the body has been read from the connection. */
  boolean hasReadBytes() {
    return (Long) invokeMethod(accessors.getBytesRead, getCoyoteRequest()) > 0;
  }

  /** Returns a stream of the unread bytes. Reading it does not disable form parsing. */
  InputStream getStream() {
    return (Boolean) getField(accessors.closed, getField(accessors.inputBuffer, request))
        ? InputStream.nullInputStream()
        : (InputStream) invokeMethod(accessors.getStream, request);
  }

  /** Makes {@code body} the unread bytes, and undoes any later call of {@code getInputStream}. */
  void unreadBody(byte[] body) {
    ReflectionUtils.setField(accessors.usingInputStream, request, usedInputStream);
    if (body.length > 0) {
      Object inputBuffer = getField(accessors.inputBuffer, request);
      ReflectionUtils.setField(accessors.closed, inputBuffer, false);
      ReflectionUtils.invokeMethod(accessors.setByteBuffer, inputBuffer, ByteBuffer.wrap(body));
    }
  }

  /**
   * Discards the parameters that were parsed since this object was created. Not for a multipart
   * request, whose parts Tomcat does not parse twice.
   */
  void resetParameters() {
    if (parsedParameters) {
      return;
    }
    ReflectionUtils.setField(accessors.parametersParsed, request, false);
    if (accessors.parseException != null) {
      ReflectionUtils.setField(accessors.parseException, request, null);
    }
    Object parameterMap = getField(accessors.parameterMap, request);
    ReflectionUtils.invokeMethod(accessors.setLocked, parameterMap, false);
    ((Map<?, ?>) parameterMap).clear();
    ReflectionUtils.invokeMethod(
        accessors.recycleParameters, invokeMethod(accessors.getParameters, getCoyoteRequest()));
  }

  private Object getCoyoteRequest() {
    return invokeMethod(accessors.getCoyoteRequest, request);
  }

  private static Object getField(Field field, Object target) {
    return requireNonNull(ReflectionUtils.getField(field, target));
  }

  private static Object invokeMethod(Method method, Object target) {
    return requireNonNull(ReflectionUtils.invokeMethod(method, target));
  }

  /** The members of Tomcat 10.1 and 11 that are used. All are resolved before any is used. */
  private static final class Accessors {

    final Field request;
    final Field inputBuffer;
    final Field closed;
    final Field usingInputStream;
    final Field usingReader;
    final Field parametersParsed;
    final Field parameterMap;

    /** Null before Tomcat 11. */
    final @Nullable Field parseException;

    final Method getStream;
    final Method setByteBuffer;
    final Method setLocked;
    final Method getCoyoteRequest;
    final Method getBytesRead;
    final Method getParameters;
    final Method recycleParameters;

    Accessors(Class<?> facadeType) throws ReflectiveOperationException {
      request = openField(facadeType, "request");
      Class<?> type = request.getType();
      inputBuffer = openField(type, "inputBuffer");
      closed = openField(inputBuffer.getType(), "closed");
      usingInputStream = openField(type, "usingInputStream");
      usingReader = openField(type, "usingReader");
      parametersParsed = openField(type, "parametersParsed");
      parameterMap = openField(type, "parameterMap");
      parseException =
          ReflectionUtils.findField(type, "parametersParseException") == null
              ? null
              : openField(type, "parametersParseException");
      getStream = type.getMethod("getStream");
      setByteBuffer = inputBuffer.getType().getMethod("setByteBuffer", ByteBuffer.class);
      setLocked = parameterMap.getType().getMethod("setLocked", boolean.class);
      getCoyoteRequest = type.getMethod("getCoyoteRequest");
      getBytesRead = getCoyoteRequest.getReturnType().getMethod("getBytesRead");
      getParameters = getCoyoteRequest.getReturnType().getMethod("getParameters");
      recycleParameters = getParameters.getReturnType().getMethod("recycle");
    }

    private static Field openField(Class<?> type, String name) throws NoSuchFieldException {
      Field field = type.getDeclaredField(name);
      field.setAccessible(true);
      return field;
    }
  }
}
