/** Measures lag, and schedules a sweep where load can have missed a delete. */
package io.millrace.load.monitor;
