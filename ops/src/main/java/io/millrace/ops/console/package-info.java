/** How the command words numbers and tables, and how it starts itself again. */
package io.millrace.ops.console;
