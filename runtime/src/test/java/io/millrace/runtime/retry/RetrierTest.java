package io.millrace.runtime.retry;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class RetrierTest {
  private final AtomicInteger attempts = new AtomicInteger();

  private int failingOnce(Retrier retrier, Exception failure) {
    return retrier.call(
        "the server",
        () -> {
          if (attempts.incrementAndGet() == 1) {
            throw failure;
          }
          return attempts.get();
        });
  }

  static Stream<Exception> waitedOut() {
    return Stream.of(
        new IOException("reset"),
        new UnavailableException("busy"),
        new ExecutionException(new KafkaException("no leader")),
        new LoginRefusedException("401"),
        new ExecutionException(new SaslAuthenticationException("no")));
  }

  @ParameterizedTest
  @MethodSource("waitedOut")
  void jobWaitsOutAServerAndARefusedLogin(Exception failure) {
    assertThat(failingOnce(Retrier.endless(), failure)).isEqualTo(2);
  }

  static Stream<Exception> passedOn() {
    return Stream.of(
        new NullPointerException(), new IllegalStateException(), new MillraceException("verdict"));
  }

  @ParameterizedTest
  @MethodSource("passedOn")
  void defectOrVerdictIsThrownAsItIs(Exception failure) {
    assertThatThrownBy(() -> failingOnce(Retrier.endless(), failure)).isSameAs(failure);
  }

  @Test
  void commandEndsAtARefusedLogin() {
    assertThatThrownBy(
            () ->
                failingOnce(Retrier.upTo(Duration.ofMinutes(1)), new LoginRefusedException("401")))
        .hasMessage("401");
  }
}
