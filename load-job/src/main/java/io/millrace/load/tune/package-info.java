/** Makes large tables faster to query, in the background. No answer depends on it. */
package io.millrace.load.tune;
