/** The type rules: which shape a collection's documents have, and how it grows. */
package io.millrace.schemas.types;
