package io.millrace.compose;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;

/** The user's folder of downloads, shared by every checkout and process. */
public record DownloadCache(Path root, Consumer<String> progress) {
  public static DownloadCache ofUser(Consumer<String> progress) {
    String configured = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
    Path base =
        configured.isEmpty()
            ? Path.of(System.getProperty("user.home"), ".cache")
            : Path.of(configured);
    return new DownloadCache(base.resolve("millrace"), progress);
  }

  /**
   * The entry's folder, filled first if need be. A marker written last makes it whole, since a
   * conda environment cannot be built elsewhere and then moved into place.
   */
  public Path entry(String name, String title, Consumer<Path> fill) {
    Path folder = FileUtils.folder(root).resolve(name);
    Path marker = folder.resolve(".complete");
    if (!Files.exists(marker)) {
      progress.accept("Downloading %s, once, into %s".formatted(title, folder));
      FileUtils.locked(
          folder.resolveSibling(name + ".lock"),
          () -> {
            if (!Files.exists(marker)) {
              FileUtils.delete(folder);
              fill.accept(FileUtils.folder(folder));
              FileUtils.write(marker, "");
            }
          });
      progress.accept("Downloaded " + title);
    }
    return folder;
  }
}
