/** Reads and writes BSON and Avro in place, without making objects of them. */
package io.millrace.schemas.binary;
