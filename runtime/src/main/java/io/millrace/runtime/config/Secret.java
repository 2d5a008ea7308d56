package io.millrace.runtime.config;

import java.io.Serializable;

/** Text that must not be logged: printing it gives stars. */
public record Secret(String reveal) implements Serializable {
  @Override
  public String toString() {
    return "******";
  }
}
