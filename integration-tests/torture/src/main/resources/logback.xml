<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%relative %level %logger{0}: %message%n%rootException{3}</pattern>
    </encoder>
  </appender>
  <logger name="org.testcontainers" level="OFF"/>
  <root level="WARN">
    <appender-ref ref="console"/>
  </root>
</configuration>
