/** What a check of a prerequisite finds, and the checks that both jobs need. */
package io.millrace.runtime.check;
