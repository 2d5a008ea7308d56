package io.millrace.schemas.binary;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigInteger;
import java.util.Arrays;
import java.util.Objects;

/** Reads what {@link ByteSink} writes. Running off the end throws IndexOutOfBoundsException. */
public final class ByteSource {
  private final byte[] bytes;
  private int position;

  public ByteSource(byte[] bytes, int position) {
    this.bytes = bytes;
    this.position = position;
  }

  public byte[] array() {
    return bytes;
  }

  public int position() {
    return position;
  }

  public int remaining() {
    return bytes.length - position;
  }

  /** Steps over some bytes, and returns where they start. */
  public int skip(int length) {
    int start = Objects.checkFromIndexSize(position, length, bytes.length);
    position += length;
    return start;
  }

  public byte get() {
    return bytes[position++];
  }

  public byte[] take(int length) {
    return Arrays.copyOfRange(bytes, skip(length), position);
  }

  public String text(int length) {
    return new String(bytes, skip(length), length, UTF_8);
  }

  public long int64() {
    return int64(bytes, skip(8));
  }

  /** A little-endian integer of any width. */
  public static BigInteger signed(byte[] littleEndian) {
    byte[] bigEndian = new byte[littleEndian.length];
    for (int i = 0; i < bigEndian.length; i++) {
      bigEndian[i] = littleEndian[bigEndian.length - 1 - i];
    }
    return new BigInteger(bigEndian);
  }

  public static long int64(byte[] bytes, int at) {
    return (int32(bytes, at) & 0xFFFFFFFFL) | (long) int32(bytes, at + 4) << 32;
  }

  /** By hand, since a VarHandle is many times slower until the optimizing compiler gets to it. */
  public static int int32(byte[] bytes, int at) {
    return (bytes[at] & 0xFF)
        | (bytes[at + 1] & 0xFF) << 8
        | (bytes[at + 2] & 0xFF) << 16
        | bytes[at + 3] << 24;
  }

  public long varint() {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = bytes[position++];
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }

  public long avroLong() {
    long zigzag = varint();
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  /** The length of a string or an array, which cannot exceed what is left to read. */
  public int avroLength() {
    return (int) Objects.checkIndex(avroLong(), remaining() + 1L);
  }

  public String avroString() {
    return text(avroLength());
  }
}
