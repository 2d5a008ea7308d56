/** What load needs of ClickHouse and Kafka. Nothing here changes a server. */
package io.millrace.load.check;
