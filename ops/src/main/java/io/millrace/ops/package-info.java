/**
 * The {@code millrace} command: one class for each subcommand, and a package for each larger one.
 */
package io.millrace.ops;
