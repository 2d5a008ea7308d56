/** Describes, makes and alters tables and their views. {@code Ddl} writes the statements. */
package io.millrace.load.table;
