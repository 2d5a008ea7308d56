package io.millrace.load.source;

import java.util.Set;
import org.apache.flink.api.connector.source.SourceEvent;

/** Tells a reader which collections still have splits. Those of any other have been removed. */
record KnownTopicsEvent(Set<String> collections) implements SourceEvent {}
