/** Which tables each collection is loaded into. */
package io.millrace.load.route;
