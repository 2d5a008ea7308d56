/** Waiting for servers and threads, and passing failures on. */
package io.millrace.runtime.retry;
