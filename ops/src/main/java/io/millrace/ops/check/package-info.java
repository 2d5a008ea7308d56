/** {@code millrace check}: both jobs' checks, and a preview of topics and tables. */
package io.millrace.ops.check;
