/** The schema registry, and the copies of its schemas on the control topic. */
package io.millrace.runtime.registry;
