/** Makes a topic equal to its collection again: a read phase, then a delete phase. */
package io.millrace.capture.resync;
