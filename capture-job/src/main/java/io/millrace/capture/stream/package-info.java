/** Follows the change stream, and makes changes of its events. */
package io.millrace.capture.stream;
