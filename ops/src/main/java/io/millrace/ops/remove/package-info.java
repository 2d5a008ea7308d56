/** {@code millrace remove}. */
package io.millrace.ops.remove;
