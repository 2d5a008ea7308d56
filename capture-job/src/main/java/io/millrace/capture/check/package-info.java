/** What capture needs of MongoDB and Kafka. Nothing here changes a server. */
package io.millrace.capture.check;
