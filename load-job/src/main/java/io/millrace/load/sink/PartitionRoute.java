package io.millrace.load.sink;

import io.millrace.runtime.kafka.TopicEntry;
import java.util.List;

/** A partition's topic, and the tables that its records go to. */
public record PartitionRoute(TopicEntry topic, List<TableTarget> targets) {}
