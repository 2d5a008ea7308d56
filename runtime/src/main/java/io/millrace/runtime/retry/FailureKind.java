package io.millrace.runtime.retry;

import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.AuthenticationException;

/** Whose matter a failure is. Each server's client throws the exception that says so. */
public enum FailureKind {
  /** Waiting may cure it. */
  PASSING,
  /** The operator has to let the job's user in again. */
  LOGIN,
  /** Millrace's own verdict, for whoever called: on a table, a collection, or the whole job. */
  VERDICT,
  /** Anything else. It keeps its trace, and restarts the job. */
  DEFECT;

  public static FailureKind of(Throwable failure) {
    if ((failure instanceof ExecutionException || failure instanceof CompletionException)
        && failure.getCause() != null) {
      return of(failure.getCause());
    }
    if (failure instanceof LoginRefusedException || failure instanceof AuthenticationException) {
      return LOGIN;
    }
    if (failure instanceof MillraceException
        || failure instanceof RestartException
        || failure instanceof CancellationException) {
      return VERDICT;
    }
    boolean passing =
        failure instanceof UnavailableException
            || failure instanceof IOException
            || failure instanceof UncheckedIOException
            || failure instanceof TimeoutException
            || failure instanceof KafkaException;
    return passing ? PASSING : DEFECT;
  }
}
