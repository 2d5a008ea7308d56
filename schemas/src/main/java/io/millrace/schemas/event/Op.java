package io.millrace.schemas.event;

/** What happened to a document, with Debezium's letter for it. */
public enum Op {
  READ('r'),
  CREATE('c'),
  UPDATE('u'),
  DELETE('d');

  private final char letter;

  Op(char letter) {
    this.letter = letter;
  }

  public char letter() {
    return letter;
  }

  static Op of(int letter) {
    return switch (letter) {
      case 'r' -> READ;
      case 'c' -> CREATE;
      case 'u' -> UPDATE;
      case 'd' -> DELETE;
      default -> throw new IllegalArgumentException("unknown op");
    };
  }
}
