/** {@code millrace demo}: a shop under live writes. */
package io.millrace.ops.demo;
