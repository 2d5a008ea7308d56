package io.millrace.capture.stream;

import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Projections;
import io.millrace.runtime.config.Selection;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.bson.BsonDocument;
import org.bson.conversions.Bson;

/**
 * What the change stream is opened with.
 *
 * @param images whether it asks for pre- and post-images
 * @param canSplit whether the server can send a large event in fragments
 * @param largeEvents set once an event has been too large, since guarding against that slows every
 *     event
 */
record StreamOptions(boolean images, boolean canSplit, boolean largeEvents) {
  static StreamOptions forServer(int major, int minor, int patch) {
    return new StreamOptions(
        major >= 6, major >= 7 || (major == 6 && minor == 0 && patch >= 9), false);
  }

  /**
   * What to try once the server has refused an event as too large; nothing if all has been tried.
   */
  Optional<StreamOptions> afterTooLarge() {
    return largeEvents && !images
        ? Optional.empty()
        : Optional.of(new StreamOptions(images && !largeEvents, canSplit, true));
  }

  List<Bson> stages(Selection selection) {
    List<Bson> stages = new ArrayList<>(List.of(Aggregates.match(StreamFilter.of(selection))));
    if (largeEvents) {
      stages.add(Aggregates.project(Projections.exclude("updateDescription")));
    }
    if (largeEvents && canSplit) {
      stages.add(new BsonDocument("$changeStreamSplitLargeEvent", new BsonDocument()));
    }
    return stages;
  }
}
