/** What a reading thread hands to the writer: changes, and the progress that they make. */
package io.millrace.capture.change;
