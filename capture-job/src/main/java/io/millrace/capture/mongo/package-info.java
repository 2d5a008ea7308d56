/** The connection to MongoDB: its catalog, its oplog, and causally consistent reads. */
package io.millrace.capture.mongo;
