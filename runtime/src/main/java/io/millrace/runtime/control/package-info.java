/**
 * The control topic, which is how the jobs and the command learn of each other. Its entries are
 * stored formats.
 */
package io.millrace.runtime.control;
