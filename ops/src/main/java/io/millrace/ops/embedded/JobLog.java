package io.millrace.ops.embedded;

import java.nio.file.Path;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.appender.RollingFileAppender;
import org.apache.logging.log4j.core.appender.rolling.DefaultRolloverStrategy;
import org.apache.logging.log4j.core.appender.rolling.SizeBasedTriggeringPolicy;
import org.apache.logging.log4j.core.config.Configuration;
import org.apache.logging.log4j.core.layout.PatternLayout;

/** Sends every logger's lines, with their stack traces, to a file and three older ones. */
final class JobLog implements AutoCloseable {
  private final LoggerContext context = LoggerContext.getContext(false);
  private final Appender appender;

  JobLog(Path file) {
    Configuration config = context.getConfiguration();
    appender =
        RollingFileAppender.newBuilder()
            .setName(file.toString())
            .setConfiguration(config)
            .withFileName(file.toString())
            .withFilePattern(file.toString().replace("%", "%%") + ".%i")
            .withPolicy(SizeBasedTriggeringPolicy.createPolicy("10 MB"))
            .withStrategy(
                DefaultRolloverStrategy.newBuilder().withMax("3").withConfig(config).build())
            .setLayout(
                PatternLayout.newBuilder().withPattern("%d %-5level [%t] %c{1.} %m%n%ex").build())
            .build();
    appender.start();
    context.getRootLogger().addAppender(appender);
  }

  @Override
  public void close() {
    context.getRootLogger().removeAppender(appender);
    appender.stop();
  }
}
