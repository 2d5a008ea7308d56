package io.millrace.ops.embedded;

import java.nio.file.Path;
import java.time.Duration;
import java.util.OptionalInt;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RpcOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.configuration.WebOptions;
import org.apache.flink.metrics.prometheus.PrometheusReporterFactory;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;

/** How Flink is set up to run inside one process. */
final class FlinkSettings {
  private static final String LOOPBACK = "127.0.0.1";

  /**
   * Parts of one process cannot lose each other, so a time-out could only be a pause. But Flink
   * keeps each timer until it would have fired, so a longer one costs heap.
   */
  private static final Duration PAUSE = Duration.ofHours(1);

  /** There are several of these timers for each checkpoint. */
  private static final Duration ANSWER = Duration.ofMinutes(10);

  private FlinkSettings() {}

  static MiniClusterConfiguration cluster(
      int jobs, int parallelism, Path scratch, OptionalInt metricsPort) {
    Configuration config = new Configuration();
    config.set(CoreOptions.TMP_DIRS, scratch.toString());
    config.set(WebOptions.TMP_DIR, scratch.toString());
    config.set(WebOptions.SUBMIT_ENABLE, false);

    config.set(JobManagerOptions.ADDRESS, LOOPBACK);
    config.set(JobManagerOptions.BIND_HOST, LOOPBACK);
    config.set(TaskManagerOptions.HOST, LOOPBACK);
    config.set(TaskManagerOptions.BIND_HOST, LOOPBACK);
    config.set(RestOptions.ADDRESS, LOOPBACK);
    config.set(RestOptions.BIND_ADDRESS, LOOPBACK);
    config.set(RestOptions.BIND_PORT, "0");

    config.set(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT, PAUSE);
    config.set(RpcOptions.ASK_TIMEOUT_DURATION, ANSWER);
    config.set(JobManagerOptions.SLOT_IDLE_TIMEOUT, PAUSE);
    config.set(JobManagerOptions.SLOT_REQUEST_TIMEOUT, PAUSE);
    config.set(TaskManagerOptions.REGISTRATION_TIMEOUT, PAUSE);

    MemorySize network = networkMemory(jobs, parallelism);
    config.set(TaskManagerOptions.MANAGED_MEMORY_SIZE, MemorySize.ZERO);
    config.set(TaskManagerOptions.NETWORK_MEMORY_MIN, network);
    config.set(TaskManagerOptions.NETWORK_MEMORY_MAX, network);

    metricsPort.ifPresent(
        port -> {
          String reporter = "metrics.reporter.prometheus.";
          config.setString(reporter + "factory.class", PrometheusReporterFactory.class.getName());
          config.setString(reporter + "port", Integer.toString(port));
          // Otherwise app_db.orders would be labelled app_db_orders.
          config.setString(reporter + "filterLabelValueCharacters", "false");
        });
    return new MiniClusterConfiguration.Builder()
        .setConfiguration(config)
        .setCommonBindAddress(LOOPBACK)
        .setNumTaskManagers(1)
        .setNumSlotsPerTaskManager(jobs * parallelism)
        .build();
  }

  static Configuration job(String name, Path checkpoints) {
    Configuration config = new Configuration();
    config.set(PipelineOptions.NAME, name);
    config.set(CheckpointingOptions.CHECKPOINT_STORAGE, "filesystem");
    config.set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, uri(checkpoints));
    config.set(CheckpointingOptions.CREATE_CHECKPOINT_SUB_DIR, false);
    config.set(
        CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
        ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
    // State below this size goes into the metadata file, the only one that Flink syncs to disk.
    config.set(CheckpointingOptions.FS_SMALL_FILE_THRESHOLD, MemorySize.ofMebiBytes(1));
    return config;
  }

  /** Flink takes a path's characters literally, so this is not {@link Path#toUri}. */
  static String uri(Path path) {
    return "file://" + path;
  }

  /** Enough 32 KiB buffers for one all-to-all exchange in each job. */
  private static MemorySize networkMemory(int jobs, int parallelism) {
    long buffers = (long) jobs * parallelism * (3L * parallelism + 16);
    return MemorySize.ofMebiBytes(Math.min(256, 8 + buffers / 32));
  }
}
