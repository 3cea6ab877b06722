<!-- RocketMQ has its own copy of Logback, which writes below the user's home by default. -->
<configuration>
  <root level="OFF"/>
</configuration>
