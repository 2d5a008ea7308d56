/**
 * Runs MongoDB, Kafka, Apicurio Registry and ClickHouse as local processes, with no Docker, for
 * {@code millrace demo} and {@code millrace stack}.
 *
 * <p>{@link io.millrace.compose.Stack} is the entry point. A {@link io.millrace.compose.ServerSpec}
 * gives one server's configuration and command line, and a {@link
 * io.millrace.compose.ServerProcess} runs it. These parts are public so that the system tests can
 * build other deployments from them.
 */
package io.millrace.compose;
