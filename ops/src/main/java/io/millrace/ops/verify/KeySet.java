package io.millrace.ops.verify;

import io.millrace.schemas.event.DocumentKey;

/** A set of keys as 64-bit hashes, in 11 to 22 bytes each however long they are. One thread. */
final class KeySet {
  private static final long FNV_OFFSET = 0xCBF29CE484222325L;
  private static final long FNV_PRIME = 0x100000001B3L;
  private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

  /** Zero is an empty slot. */
  private long[] slots = new long[1024];

  private int size;

  /** Returns whether the key is new. */
  boolean add(DocumentKey key) {
    long hash = hash(key);
    int slot = slotOf(hash);
    if (slots[slot] == hash) {
      return false;
    }
    slots[slot] = hash;
    if (++size > slots.length / 4 * 3) {
      grow();
    }
    return true;
  }

  boolean contains(DocumentKey key) {
    return slots[slotOf(hash(key))] != 0;
  }

  private void grow() {
    long[] old = slots;
    slots = new long[old.length * 2];
    for (long hash : old) {
      if (hash != 0) {
        slots[slotOf(hash)] = hash;
      }
    }
  }

  private int slotOf(long hash) {
    int mask = slots.length - 1;
    int slot = (int) ((hash * GOLDEN_RATIO) >>> 33) & mask;
    while (slots[slot] != 0 && slots[slot] != hash) {
      slot = (slot + 1) & mask;
    }
    return slot;
  }

  private static long hash(DocumentKey key) {
    long hash = mix(mix(FNV_OFFSET, key.type()) * FNV_PRIME, key.id());
    return hash == 0 ? 1 : hash;
  }

  private static long mix(long start, String text) {
    long hash = start;
    for (int i = 0; i < text.length(); i++) {
      hash = (hash ^ text.charAt(i)) * FNV_PRIME;
    }
    return hash;
  }
}
