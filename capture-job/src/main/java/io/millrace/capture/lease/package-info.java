/** Lets one capture job at a time write a pipeline's topics. */
package io.millrace.capture.lease;
