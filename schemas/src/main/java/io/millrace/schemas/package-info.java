/**
 * What both jobs agree on, as pure functions: nothing here does I/O. This package has JSON, and the
 * exception for a user's mistake.
 */
package io.millrace.schemas;
