package io.millrace.load.column;

import java.math.BigInteger;

/** A value as the bytes of a scalar column, and how much of the value they keep. */
record Encoded(byte[] bytes, Fidelity fidelity) {
  enum Fidelity {
    EXACT,
    /** The same value in another type, such as 3 for 3.0. */
    CONVERTED,
    /** Rounded to what the type tells apart. */
    ROUNDED,
    /** A date beyond the type's range, moved to its end. */
    CLAMPED
  }

  static Encoded littleEndian(long value, int width, Fidelity fidelity) {
    return littleEndian(BigInteger.valueOf(value), width, fidelity);
  }

  static Encoded littleEndian(BigInteger value, int width, Fidelity fidelity) {
    byte[] bigEndian = value.toByteArray();
    byte[] bytes = new byte[width];
    for (int i = 0; i < width; i++) {
      bytes[i] =
          i < bigEndian.length ? bigEndian[bigEndian.length - 1 - i] : (byte) (bigEndian[0] >> 7);
    }
    return new Encoded(bytes, fidelity);
  }
}
