package io.millrace.capture.mongo;

import com.mongodb.ReadPreference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Tells one MongoDB cluster from another, whatever its addresses are today.
 *
 * @param id the replica set's or the sharded cluster's own, which not every user may read
 * @param marks what else no other cluster has: the key that signs its clock, and collections' UUIDs
 */
public record ClusterIdentity(@Nullable String id, List<String> marks) {
  private static final int MAX_MARKS = 50;
  private static final BsonDocument NONE = new BsonDocument();

  public static ClusterIdentity of(Mongo mongo, List<CollectionInfo> collections) {
    BsonDocument hello = mongo.ask("isMaster");
    BsonValue id =
        hello.containsKey("setName")
            ? mongo
                .askIfAllowed(() -> mongo.admin("replSetGetConfig"))
                .map(reply -> reply.getDocument("config").getDocument("settings", NONE))
                .orElse(NONE)
                .get("replicaSetId")
            : mongo
                .askIfAllowed(
                    () ->
                        mongo
                            .client()
                            .getDatabase("config")
                            .getCollection("version", BsonDocument.class)
                            .withReadPreference(ReadPreference.primary())
                            .find()
                            .first())
                .orElse(NONE)
                .get("clusterId");
    List<String> marks = new ArrayList<>();
    BsonValue key =
        hello.getDocument("$clusterTime", NONE).getDocument("signature", NONE).get("keyId");
    if (key != null && key.asNumber().longValue() != 0) {
      marks.add(Long.toHexString(key.asNumber().longValue()));
    }
    collections.stream()
        .map(CollectionInfo::uuid)
        .filter(Objects::nonNull)
        .limit(MAX_MARKS)
        .forEach(marks::add);
    return new ClusterIdentity(id == null ? null : id.asObjectId().getValue().toHexString(), marks);
  }

  public boolean isSameAs(ClusterIdentity other) {
    if (id != null && other.id != null) {
      return id.equals(other.id);
    }
    return marks.isEmpty() || other.marks.isEmpty() || !Collections.disjoint(marks, other.marks);
  }

  /** What a user gives as {@code source.accept-cluster}. */
  public String label() {
    return id != null ? id : marks.isEmpty() ? "unknown" : marks.get(0);
  }
}
