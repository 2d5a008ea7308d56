package io.millrace.system.bench;

import java.util.Map;

/** The ratios as a bar chart in plain SVG. */
final class Chart {
  private static final int WIDTH = 640;
  private static final int LEFT = 100;
  private static final int LONGEST_BAR = 470;
  private static final int TOP = 48;
  private static final int ROW = 36;

  private Chart() {}

  static String of(Map<Work, Double> ratios) {
    double unit = LONGEST_BAR / ratios.values().stream().reduce(1.0, Math::max);
    int bottom = TOP + ROW * ratios.size();
    StringBuilder bars = new StringBuilder();
    int y = TOP;
    for (Map.Entry<Work, Double> ratio : ratios.entrySet()) {
      bars.append(bar(ratio.getKey(), ratio.getValue(), unit, y));
      y += ROW;
    }
    return Results.format(
        """
        <svg xmlns="http://www.w3.org/2000/svg" width="%1$d" height="%2$d" viewBox="0 0 %1$d %2$d" \
        font-family="sans-serif" font-size="14" fill="#1f2328" role="img">
          <title>%3$s</title>
          <rect width="%1$d" height="%2$d" fill="#ffffff"/>
          <text x="16" y="28" font-weight="bold">%3$s</text>
        %4$s  <path d="M%5$.1f %6$dV%7$d" stroke="#1f2328" stroke-dasharray="4 3"/>
          <text x="%5$.1f" y="%8$d" text-anchor="middle">baseline</text>
        </svg>
        """,
        WIDTH,
        bottom + 32,
        "Millrace's rate, as a multiple of one stock Flink job's",
        bars,
        LEFT + unit,
        TOP - 6,
        bottom,
        bottom + 18);
  }

  private static String bar(Work work, double ratio, double unit, int y) {
    return Results.format(
        """
          <text x="%1$d" y="%2$d" text-anchor="end">%3$s</text>
          <rect x="%4$d" y="%5$d" width="%6$.1f" height="24" fill="#5b9bd5"/>
          <text x="%7$.1f" y="%2$d">%8$.1f×</text>
        """,
        LEFT - 10,
        y + 17,
        work,
        LEFT,
        y,
        ratio * unit,
        LEFT + Math.max(1, ratio) * unit + 8,
        ratio);
  }
}
