package io.millrace.schemas.binary;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/** A growing buffer with the primitives of Avro and of ClickHouse's formats. Not thread-safe. */
public final class ByteSink {

  private byte[] bytes = new byte[16];
  private int size;

  public int size() {
    return size;
  }

  /** Reads what has been written, from a position on, until more is. */
  public ByteSource readFrom(int position) {
    return new ByteSource(bytes, position);
  }

  public void truncate(int newSize) {
    size = newSize;
  }

  public void put(int oneByte) {
    reserve(1);
    bytes[size++] = (byte) oneByte;
  }

  public void put(byte[] source) {
    put(source, 0, source.length);
  }

  public void put(byte[] source, int from, int length) {
    reserve(length);
    System.arraycopy(source, from, bytes, size, length);
    size += length;
  }

  public void int32(int value) {
    reserve(4);
    int32At(size, value);
    size += 4;
  }

  /** Fills in a length that was not known when its place was written. */
  public void int32At(int position, int value) {
    bytes[position] = (byte) value;
    bytes[position + 1] = (byte) (value >> 8);
    bytes[position + 2] = (byte) (value >> 16);
    bytes[position + 3] = (byte) (value >> 24);
  }

  public void int64(long value) {
    int32((int) value);
    int32((int) (value >> 32));
  }

  /** An unsigned number, seven bits to a byte. */
  public void varint(long value) {
    reserve(10);
    long rest = value;
    for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
      bytes[size++] = (byte) (rest | 0x80);
    }
    bytes[size++] = (byte) rest;
  }

  public void avroLong(long value) {
    varint((value << 1) ^ (value >> 63));
  }

  public void avroBytes(byte[] source, int from, int length) {
    avroLong(length);
    put(source, from, length);
  }

  public void avroString(String text) {
    byte[] utf8 = text.getBytes(UTF_8);
    avroBytes(utf8, 0, utf8.length);
  }

  /** ClickHouse's String: an unsigned length, then the bytes. */
  public void sized(byte[] source, int from, int length) {
    varint(length);
    put(source, from, length);
  }

  public void sized(String text) {
    byte[] utf8 = text.getBytes(UTF_8);
    sized(utf8, 0, utf8.length);
  }

  public byte[] toArray() {
    return Arrays.copyOf(bytes, size);
  }

  public void writeTo(OutputStream out) throws IOException {
    out.write(bytes, 0, size);
  }

  private void reserve(int more) {
    if (more > bytes.length - size) {
      grow(more);
    }
  }

  private void grow(int more) {
    bytes = Arrays.copyOf(bytes, Math.max(size + more, bytes.length * 2));
  }
}
