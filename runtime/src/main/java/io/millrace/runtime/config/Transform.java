package io.millrace.runtime.config;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One entry of {@code transform:}. Fields are dotted paths, which reach through arrays.
 *
 * @param source matches {@code database.collection}
 * @param include empty to keep every field
 * @param hashKey present whenever {@code hash} is not empty
 */
public record Transform(
    NamePattern source,
    List<String> include,
    List<String> exclude,
    List<String> hash,
    @Nullable Secret hashKey)
    implements Serializable {}
