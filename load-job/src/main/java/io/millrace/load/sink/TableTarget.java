package io.millrace.load.sink;

import io.millrace.load.route.Destination;
import io.millrace.load.row.Event;
import io.millrace.runtime.sql.TableName;
import java.util.Optional;

/**
 * One incarnation of a table, as one partition is loaded into it. A reader and its writer share it,
 * in their one thread.
 */
public final class TableTarget {
  /** Which reading of the partition the table takes its records from. */
  public enum State {
    /** The one that all its tables share. */
    FOLLOWING,
    /** None, since the table is held. */
    LEFT,
    /** A second one, until that has caught up with the first. */
    BEHIND
  }

  private final Destination destination;
  private final TableName storage;
  private final String token;
  private final boolean wantsAReceipt;
  private Runnable onBehind = () -> {};
  private State state = State.FOLLOWING;
  private long fromOffset;
  private long refusedOffset = Long.MAX_VALUE;
  private LastRow.Keeper stored = new LastRow.Keeper();

  /**
   * @param fromOffset the table already has the records before this one
   * @param wantsAReceipt whether one of those may serve as its last row
   */
  public TableTarget(
      Destination destination,
      TableName storage,
      String token,
      long fromOffset,
      boolean wantsAReceipt) {
    this.destination = destination;
    this.storage = storage;
    this.token = token;
    this.fromOffset = fromOffset;
    this.wantsAReceipt = wantsAReceipt;
  }

  public Destination destination() {
    return destination;
  }

  TableName storage() {
    return storage;
  }

  String token() {
    return token;
  }

  public State state() {
    return state;
  }

  /** The records before this one are not to be written again. */
  public long fromOffset() {
    return fromOffset;
  }

  /**
   * The first offset that it may lack, after a flush at which the shared reading has come to {@code
   * position}.
   */
  public long loadedUpTo(long position) {
    return Math.min(
        refusedOffset, state == State.FOLLOWING ? Math.max(fromOffset, position) : fromOffset);
  }

  /** The last row that has been stored since the last call. */
  public Optional<LastRow> takeLastRow() {
    Optional<LastRow> row = stored.get();
    stored = new LastRow.Keeper();
    return row;
  }

  public void whenBehind(Runnable listener) {
    onBehind = listener;
  }

  public void fallBehind() {
    state = State.BEHIND;
    onBehind.run();
  }

  /**
   * Tells that the second reading has come to an offset, and the shared one to {@code position}.
   */
  public void caughtUpTo(long offset, long position) {
    if (state == State.BEHIND) {
      fromOffset = Math.max(fromOffset, offset);
      state = fromOffset >= position ? State.FOLLOWING : State.BEHIND;
    }
  }

  boolean wantsAReceipt() {
    return wantsAReceipt;
  }

  void alreadyHas(Event event) {
    stored.set(event);
  }

  void stored(LastRow.Keeper last) {
    stored = last.isSet() ? last : stored;
    refusedOffset = Long.MAX_VALUE;
  }

  /** Its rows from this offset on are in a batch that is kept to be sent again. */
  void refusedFrom(long offset) {
    refusedOffset = offset;
  }

  /** Its records from this offset on have to be read again. */
  void leaveAt(long offset) {
    fromOffset = state == State.LEFT ? Math.min(fromOffset, offset) : offset;
    state = State.LEFT;
  }
}
