package io.millrace.load.clickhouse;

import com.clickhouse.client.api.ServerException;
import io.millrace.runtime.retry.LoginRefusedException;
import io.millrace.runtime.retry.UnavailableException;
import io.millrace.schemas.MillraceException;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An error that ClickHouse answered with. The message has only its code and name, since the
 * server's own words may quote a document's values.
 */
public final class ServerError extends UnavailableException {
  private static final long serialVersionUID = 1L;
  private static final Pattern NAME = Pattern.compile("\\(([A-Z][A-Z0-9_]+)\\) \\(version");
  private static final Pattern WORDS =
      Pattern.compile("DB::Exception: (.*?)\\.? ?\\([A-Z0-9_]+\\) \\(version");
  private static final int MAX_DETAIL_LENGTH = 300;

  private static final int NOT_ENOUGH_SPACE = 243;
  private static final int VIOLATED_CONSTRAINT = 469;
  private static final Set<Integer> CREDENTIALS = Set.of(192, 193, 194, 195, 516);
  private static final Set<Integer> PRIVILEGES = Set.of(291, 392, 497);
  private static final int READ_ONLY_USER = 164;

  /**
   * A proxy's answer, the network, overload, a shutdown, and trouble among replicas or with their
   * Keeper.
   */
  private static final Set<Integer> PASSING =
      Set.of(
          0, 3, 33, 201, 202, 203, 209, 210, 236, 279, 285, 286, 289, 319, 394, 439, 473, 517, 745,
          999);

  private static final Set<Integer> MISSING_TABLE = Set.of(60, 81);
  private static final Set<Integer> MISSING_COLUMN = Set.of(10, 16, 47);

  /** Syntax, unknown names, wrong types and arguments, and changes that a table does not allow. */
  private static final Set<Integer> WRONG_STATEMENT =
      Set.of(
          6, 15, 36, 42, 43, 44, 46, 48, 50, 53, 62, 69, 70, 80, 115, 169, 344, 370, 386, 450, 455,
          524, 549, 701);

  /** A text that does not parse, a number out of range, a division by zero, a NULL. */
  private static final Set<Integer> WRONG_VALUE =
      Set.of(6, 26, 27, 32, 38, 41, 69, 70, 72, 153, 349, 376, 395, 407, 675, 676, 691);

  private final int code;
  private final boolean diskIsFull;
  private final String detail;

  private ServerError(int code, boolean diskIsFull, String message, String detail) {
    super(message);
    this.code = code;
    this.diskIsFull = diskIsFull;
    this.detail = detail;
  }

  /**
   * What to throw for a server's error. A login is the operator's matter, and a privilege one
   * table's.
   */
  static RuntimeException of(ServerException error, String user) {
    String text = String.valueOf(error.getMessage());
    Matcher name = NAME.matcher(text);
    Matcher words = WORDS.matcher(text);
    String detail = words.find() ? words.group(1) : text;
    if (CREDENTIALS.contains(error.getCode())) {
      return new LoginRefusedException(
          "ClickHouse refuses the user '%s'. Correct sink.username and sink.password."
              .formatted(user));
    }
    if (PRIVILEGES.contains(error.getCode()) || error.getCode() == READ_ONLY_USER) {
      String why =
          "ClickHouse does not allow this: %s. `millrace check` prints the GRANT that load needs."
              .formatted(detail);
      return error.getCode() == READ_ONLY_USER
          ? new LoginRefusedException(why)
          : new MillraceException(why);
    }
    boolean diskIsFull = error.getCode() == NOT_ENOUGH_SPACE || text.contains("errno: 28,");
    return new ServerError(
        error.getCode(),
        diskIsFull,
        error.getCode() == 0
            ? "HTTP " + error.getTransportProtocolCode()
            : "error "
                + error.getCode()
                + (name.find() ? " (" + name.group(1) + ")" : "")
                + (diskIsFull ? ": its disk is full" : ""),
        detail.length() > MAX_DETAIL_LENGTH
            ? detail.substring(0, MAX_DETAIL_LENGTH) + "..."
            : detail);
  }

  /** Whether it is about the server. Any other is about the table that the statement names. */
  public boolean isPassing() {
    return PASSING.contains(code);
  }

  /** Whether the same statement would be refused again, however healthy the server. */
  public boolean isWrongStatement() {
    return WRONG_STATEMENT.contains(code) || isMissingColumn();
  }

  /** Whether an expression failed on a value that it was given. */
  public boolean isWrongValue() {
    return WRONG_VALUE.contains(code);
  }

  /** Whether an insert would be refused again until someone acts. */
  public boolean isLasting() {
    return diskIsFull || code == VIOLATED_CONSTRAINT || isWrongValue() || isWrongStatement();
  }

  public boolean isMissingTable() {
    return MISSING_TABLE.contains(code);
  }

  public boolean isMissingColumn() {
    return MISSING_COLUMN.contains(code);
  }

  /** The server's own words. Show them only for a statement that touches no rows. */
  public String detail() {
    return detail.split(" while processing", 2)[0];
  }
}
