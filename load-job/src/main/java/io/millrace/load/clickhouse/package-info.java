/** The connection to ClickHouse, and what its errors mean. */
package io.millrace.load.clickhouse;
