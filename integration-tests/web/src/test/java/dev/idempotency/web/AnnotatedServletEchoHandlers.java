package dev.idempotency.web;

import dev.idempotency.Idempotent;
import dev.idempotency.web.ServletEchoFilter.LoginRequest;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.InputStream;
import java.util.Map;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** The annotated copy of each handler of {@link ServletEchoApi}. */
@RestController
@RequestMapping("/annotated")
class AnnotatedServletEchoHandlers extends ServletEchoApi.Handlers {

  @Override
  @Idempotent
  public String bindParameters(int amount, String userId, String remark) {
    return super.bindParameters(amount, userId, remark);
  }

  @Override
  @Idempotent
  public String bindBody(String body, String remark) {
    return super.bindBody(body, remark);
  }

  @Override
  @Idempotent
  public String bindJson(Map<String, Object> body) {
    return super.bindJson(body);
  }

  @Override
  @Idempotent
  public String readParameters(HttpServletRequest request) {
    return super.readParameters(request);
  }

  @Override
  @Idempotent
  public String readStream(HttpServletRequest request) throws Exception {
    return super.readStream(request);
  }

  @Override
  @Idempotent
  public String readDeclaredStream(InputStream body) throws Exception {
    return super.readDeclaredStream(body);
  }

  @Override
  @Idempotent
  public String readLines(HttpServletRequest request) throws Exception {
    return super.readLines(request);
  }

  @Override
  @Idempotent
  public String readParts(HttpServletRequest request) throws Exception {
    return super.readParts(request);
  }

  @Override
  @Idempotent
  public void useContextHolder() throws Exception {
    super.useContextHolder();
  }

  @Override
  @Idempotent
  public String describeWrapper(HttpServletRequest request) {
    return super.describeWrapper(request);
  }

  @Override
  @Idempotent
  public String bindWrapper(LoginRequest request) {
    return super.bindWrapper(request);
  }

  @Override
  @Idempotent
  public void forwardRequest(HttpServletRequest request, HttpServletResponse response)
      throws Exception {
    super.forwardRequest(request, response);
  }
}
