package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A fault that a {@link Proxy} applies to the next requests that contain some text. */
public final class Trap {
  enum Kind {
    SWALLOW_REPLY,
    HOLD_REPLY,
    REPLACE_REPLY,
    ANSWER
  }

  private final Kind kind;
  private final String marker;
  private final int times;
  private final String answer;
  private final List<String> replies = new CopyOnWriteArrayList<>();
  private int sprung;

  Trap(Kind kind, String marker, int times, String answer) {
    this.kind = kind;
    this.marker = marker;
    this.times = times;
    this.answer = answer;
  }

  /** Whether the fault has been applied as many times as was asked. */
  public boolean hasFired() {
    return replies.size() == times;
  }

  /** The start of each reply that was swallowed, held or made up. */
  public List<String> replies() {
    return List.copyOf(replies);
  }

  Kind kind() {
    return kind;
  }

  byte[] answer() {
    return answer.getBytes(ISO_8859_1);
  }

  synchronized boolean springsOn(byte[] request, int length) {
    if (sprung == times || !new String(request, 0, length, ISO_8859_1).contains(marker)) {
      return false;
    }
    sprung++;
    return true;
  }

  void fired(byte[] reply, int length) {
    replies.add(new String(reply, 0, length, ISO_8859_1));
  }
}
