/** Makes each collection's topic, decides its generation, and registers its schemas. */
package io.millrace.capture.topics;
