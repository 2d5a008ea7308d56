/** Turns a record into a row of one table, with its misfits in {@code _extra}. */
package io.millrace.load.row;
