package io.millrace.ops.demo;

import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;

/** The demo's reader: plain SQL over ClickHouse's HTTP interface, with no help from Millrace. */
final class Analyst {
  private static final int OK = 200;

  private record Question(String title, String sql) {}

  private static final List<Question> QUESTIONS =
      List.of(
          new Question(
              "Updates and deletes are already applied: no FINAL, no filter.",
              """
              SELECT status, count() AS orders, sum(total) AS revenue
              FROM shop.orders GROUP BY status ORDER BY orders DESC
              """),
          new Question(
              "Arrays stay arrays, and decimals stay exact.",
              """
              SELECT item.name AS product, sum(item.quantity * item.price) AS revenue
              FROM shop.orders ARRAY JOIN items AS item
              GROUP BY product ORDER BY revenue DESC LIMIT 3
              """),
          new Question(
              "A nested field is read by its path.",
              """
              SELECT address.city AS city, count() AS customers
              FROM shop.customers GROUP BY city ORDER BY customers DESC LIMIT 3
              """),
          new Question(
              "The field that appeared a moment ago is a column.",
              """
              SELECT coupon, count() AS orders FROM shop.orders GROUP BY coupon ORDER BY coupon
              """));

  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final URI server;

  Analyst(String server) {
    this.server = URI.create(server);
  }

  /** Whether the collection's table exists and has seen every write of the tally. */
  boolean sees(String collection, Shop.Totals totals) throws IOException, InterruptedException {
    HttpResponse<String> answer = send("SELECT count(), sum(revision) FROM shop." + collection);
    return answer.body().strip().equals(totals.documents() + "\t" + totals.revisions());
  }

  void askQuestions() throws IOException, InterruptedException {
    for (Question question : QUESTIONS) {
      HttpResponse<String> answer =
          send(
              question.sql()
                  + "SETTINGS output_format_pretty_row_numbers = 0, output_format_pretty_color = 0"
                  + ", output_format_pretty_single_large_number_tip_threshold = 0"
                  + " FORMAT PrettyCompactMonoBlock");
      if (answer.statusCode() != OK) {
        throw new MillraceException(
            "ClickHouse refused the query:\n" + question.sql() + answer.body());
      }
      System.out.print(
          ("\n-- " + question.title() + "\n" + question.sql() + answer.body()).indent(4));
    }
  }

  private HttpResponse<String> send(String sql) throws IOException, InterruptedException {
    return http.send(
        HttpRequest.newBuilder(server)
            .timeout(Duration.ofSeconds(30))
            .POST(BodyPublishers.ofString(sql))
            .build(),
        BodyHandlers.ofString());
  }
}
