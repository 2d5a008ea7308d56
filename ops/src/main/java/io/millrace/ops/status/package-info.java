/** {@code millrace status}: what the jobs' reports say. */
package io.millrace.ops.status;
