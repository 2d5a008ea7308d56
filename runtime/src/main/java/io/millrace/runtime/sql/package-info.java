/** Quotes and takes apart ClickHouse's SQL, and has the rules for tables' names. */
package io.millrace.runtime.sql;
