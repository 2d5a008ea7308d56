/** {@code millrace resync}: asks capture to read collections again. */
package io.millrace.ops.resync;
