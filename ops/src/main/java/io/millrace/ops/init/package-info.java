/** {@code millrace init}: writes a first pipeline file. */
package io.millrace.ops.init;
