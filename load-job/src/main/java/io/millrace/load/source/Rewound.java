package io.millrace.load.source;

import org.apache.flink.api.connector.source.SourceEvent;

/**
 * A reader's word that a table went far back. It says so at each start, so that no crash loses it.
 */
record Rewound(String collection, String logId, long atMillis) implements SourceEvent {}
