import java.util.Random;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;

/** jsoup parses generated pages and queries them, and a cache keeps one page in four. Fixed work. */
public class JsoupDrive {
  public static void main(String[] args) {
    Random random = new Random(1);
    Document[] cache = new Document[100];
    long sum = 0;
    for (int page = 0; page < Integer.parseInt(args[0]); page++) {
      StringBuilder html = new StringBuilder("<html><body><table>");
      for (int row = 0; row < 150; row++) {
        html.append("<tr class=r").append(random.nextInt(5)).append("><td><a href='/item/").append(random.nextInt())
            .append("'>item &amp; part</a><td><b>").append(random.nextInt(900)).append("</b> in stock");
      }
      Document document = Jsoup.parse(html.toString());
      sum += document.select("tr.r1 a[href]").size() + document.outerHtml().length();
      if (page % 4 == 0) cache[random.nextInt(cache.length)] = document;
    }
    System.out.println(sum);
  }
}
