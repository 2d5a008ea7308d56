/** Puts a table right while it is being read: replay, sweep, and a new sorting key. */
package io.millrace.load.repair;
