/** ClickHouse's types: which one a field gets, and how a value is written as one. */
package io.millrace.load.column;
