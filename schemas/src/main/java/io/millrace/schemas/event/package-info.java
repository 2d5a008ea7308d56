/** The format of a topic's records: key, envelope, schema, and the transcoder from BSON to Avro. */
package io.millrace.schemas.event;
