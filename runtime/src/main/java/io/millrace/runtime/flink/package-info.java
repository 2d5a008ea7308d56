/** The one Flink set-up of both jobs, and the resources of each of their parts. */
package io.millrace.runtime.flink;
