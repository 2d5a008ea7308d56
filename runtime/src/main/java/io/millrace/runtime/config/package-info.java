/** Reads and checks the pipeline file. Start at {@code PipelineFile}. */
package io.millrace.runtime.config;
