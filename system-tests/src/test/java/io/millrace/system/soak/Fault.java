package io.millrace.system.soak;

import java.util.Optional;
import java.util.Set;

/** What the soak does to the pipeline. */
enum Fault {
  KILL_CAPTURE(Target.CAPTURE),
  PAUSE_CAPTURE(Target.CAPTURE),
  KILL_LOAD(Target.LOAD),
  PAUSE_LOAD(Target.LOAD),
  KILL_KAFKA(Target.KAFKA),
  PAUSE_KAFKA(Target.KAFKA),
  KILL_BROKER(Target.KAFKA),
  PAUSE_BROKER(Target.KAFKA),
  CUT_KAFKA(Target.KAFKA),
  STALL_KAFKA(Target.KAFKA),
  KILL_REGISTRY(Target.REGISTRY),
  PAUSE_REGISTRY(Target.REGISTRY),
  CUT_REGISTRY(Target.REGISTRY),
  STALL_REGISTRY(Target.REGISTRY),
  KILL_CLICKHOUSE(Target.CLICKHOUSE),
  PAUSE_CLICKHOUSE(Target.CLICKHOUSE),
  CUT_CLICKHOUSE(Target.CLICKHOUSE),
  STALL_CLICKHOUSE(Target.CLICKHOUSE),
  KILL_PRIMARY(Target.MONGODB),
  PAUSE_PRIMARY(Target.MONGODB),
  CUT_MONGODB(Target.MONGODB),
  STALL_MONGODB(Target.MONGODB),
  RESTORE_CLICKHOUSE(Target.CLICKHOUSE),
  RESTORE_KAFKA(Target.KAFKA),
  RESTORE_MONGODB(Target.MONGODB),
  REFUSE_TABLE(Target.TABLE),
  FILL_DISK(Target.TABLE),
  RETYPE(Target.SCHEMA),
  RESYNC(Target.COMMAND),
  REPLAY(Target.COMMAND);

  enum Target {
    CAPTURE,
    LOAD,
    KAFKA,
    REGISTRY,
    CLICKHOUSE,
    MONGODB,
    TABLE,
    SCHEMA,
    COMMAND
  }

  private final Target target;

  Fault(Target target) {
    this.target = target;
  }

  Target target() {
    return target;
  }

  /** A restore may take back what another fault has done, and then nothing shows that it fired. */
  boolean canOverlap(Fault other) {
    return target != other.target
        && !(isRestore() && other.canBeUndone())
        && !(other.isRestore() && canBeUndone());
  }

  private boolean canBeUndone() {
    return target == Target.COMMAND || target == Target.TABLE || target == Target.SCHEMA;
  }

  /** Whether it costs seconds of processor time, and so comes less often. */
  boolean isCostly() {
    return isRestore()
        || Set.of(KILL_KAFKA, KILL_BROKER, KILL_REGISTRY, KILL_PRIMARY, RETYPE, RESYNC, REPLAY)
            .contains(this);
  }

  /** Whether changes are undone or written again, so that a history no longer has each once. */
  boolean rewritesHistory() {
    return this == RESTORE_KAFKA || this == RESTORE_MONGODB;
  }

  private boolean isRestore() {
    return rewritesHistory() || this == RESTORE_CLICKHOUSE;
  }

  /** The stage that {@code status} must blame for as long as this fault lasts. */
  Optional<String> blocks() {
    return switch (this) {
      case KILL_CAPTURE,
          PAUSE_CAPTURE,
          CUT_MONGODB,
          STALL_MONGODB,
          KILL_REGISTRY,
          PAUSE_REGISTRY,
          CUT_REGISTRY,
          STALL_REGISTRY ->
          Optional.of("capture");
      case KILL_LOAD,
          PAUSE_LOAD,
          KILL_CLICKHOUSE,
          PAUSE_CLICKHOUSE,
          CUT_CLICKHOUSE,
          STALL_CLICKHOUSE,
          REFUSE_TABLE,
          FILL_DISK ->
          Optional.of("load");
      // The jobs report through Kafka, and a lost primary is replaced.
      case KILL_BROKER,
          PAUSE_BROKER,
          RETYPE,
          KILL_KAFKA,
          PAUSE_KAFKA,
          CUT_KAFKA,
          STALL_KAFKA,
          KILL_PRIMARY,
          PAUSE_PRIMARY,
          RESTORE_CLICKHOUSE,
          RESTORE_KAFKA,
          RESTORE_MONGODB,
          RESYNC,
          REPLAY ->
          Optional.empty();
    };
  }
}
