package io.millrace.schemas.names;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Maps users' names one-to-one onto those that Avro, Kafka and ClickHouse allow. A character that
 * is not allowed becomes {@code _xHHHH_}. So does an underscore that would read as such an escape.
 */
public final class Names {
  /** The columns that Millrace adds to a document's own. */
  public static final String ID = "_id";

  public static final String ID_TYPE = "_id_type";
  public static final String SOURCE = "_source";
  public static final String VERSION = "_version";
  public static final String DELETED = "_deleted";
  public static final String CHANGED_AT = "_changed_at";
  public static final String EXTRA = "_extra";
  public static final String OP = "_op";
  public static final Set<String> OURS =
      Set.of(ID, ID_TYPE, SOURCE, VERSION, DELETED, CHANGED_AT, EXTRA, OP);

  /** Starts the name of the column that ties an insert to one incarnation of a table. */
  public static final String GUARD_PREFIX = "_millrace_";

  private static final Set<String> CLICKHOUSE_COLUMNS =
      Set.of("_row_exists", "_block_number", "_block_offset", "_part_offset", "_part");

  /** ClickHouse gives these names to the sub-columns of Nullable and Array. */
  private static final Pattern CLICKHOUSE_ELEMENTS = Pattern.compile("(?i)null|size\\d*");

  private static final Pattern ESCAPE = Pattern.compile("_x([0-9A-F]{4})_");
  private static final Pattern ESCAPE_START = Pattern.compile("_x[0-9A-F]{4}");

  /** No BSON name holds a zero byte, so its escape is free to stand for the empty name. */
  private static final String EMPTY = "_x0000_";

  private Names() {}

  public static String avroField(String field, boolean topLevel) {
    boolean digit = !field.isEmpty() && Character.isDigit(field.charAt(0));
    return escape(field, Names::isWordCharacter, digit || (topLevel && OURS.contains(field)));
  }

  public static String column(String field) {
    boolean reserved =
        OURS.contains(field)
            || CLICKHOUSE_COLUMNS.contains(field)
            || field.startsWith(GUARD_PREFIX);
    return escape(field, Names::isColumnCharacter, reserved);
  }

  public static String tupleElement(String field) {
    boolean reserved = !field.equals("size") && CLICKHOUSE_ELEMENTS.matcher(field).matches();
    return escape(field, Names::isColumnCharacter, reserved);
  }

  public static String topicPart(String name) {
    return escape(name, c -> isWordCharacter(c) || c == '-', false);
  }

  /** The user's name that any of the methods above mapped to this one. */
  public static String original(String name) {
    return name.equals(EMPTY)
        ? ""
        : ESCAPE
            .matcher(name)
            .replaceAll(
                match ->
                    Matcher.quoteReplacement(
                        String.valueOf((char) Integer.parseInt(match.group(1), 16))));
  }

  /** The SHA-256 of a text, in hex. */
  public static String digest(String text) {
    try {
      return HexFormat.of()
          .formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  private static String escape(String name, IntPredicate allowed, boolean escapeFirst) {
    if (name.isEmpty()) {
      return EMPTY;
    }
    StringBuilder escaped = new StringBuilder();
    for (int i = 0; i < name.length(); i++) {
      char c = name.charAt(i);
      if ((i == 0 && escapeFirst)
          || !allowed.test(c)
          || (c == '_' && ESCAPE_START.matcher(name).region(i, name.length()).lookingAt())) {
        escaped.append(String.format(Locale.ROOT, "_x%04X_", (int) c));
      } else {
        escaped.append(c);
      }
    }
    return escaped.toString();
  }

  private static boolean isWordCharacter(int c) {
    return c < 128 && (c == '_' || Character.isLetterOrDigit(c));
  }

  private static boolean isColumnCharacter(int c) {
    return c != '.';
  }
}
