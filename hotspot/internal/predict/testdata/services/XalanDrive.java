import java.io.*; import java.util.*; import javax.xml.transform.*; import javax.xml.transform.stream.*;
/** Xalan sorts and groups generated orders, and keeps the last 40 reports. Fixed work. */
public class XalanDrive {
  public static void main(String[] a) throws Exception {
    Random r = new Random(1);
    String xsl = "<xsl:stylesheet version='1.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform'><xsl:key name='c' match='o' use='@c'/><xsl:template match='/'><r><xsl:for-each select='//o[generate-id()=generate-id(key(\"c\",@c)[1])]'><xsl:sort select='@c'/><g c='{@c}' t='{sum(key(\"c\",@c)/p)}'><xsl:for-each select='key(\"c\",@c)'><i><xsl:value-of select='concat(n, \":\", p)'/></i></xsl:for-each></g></xsl:for-each></r></xsl:template></xsl:stylesheet>";
    Templates t = new org.apache.xalan.processor.TransformerFactoryImpl().newTemplates(new StreamSource(new StringReader(xsl)));
    String[] kept = new String[40]; long n = 0;
    for (int d = 0; d < Integer.parseInt(a[0]); d++) {
      StringBuilder b = new StringBuilder("<os>");
      for (int i = 0; i < 2000; i++) b.append("<o c='c").append(r.nextInt(200)).append("'><n>item ").append(r.nextInt()).append("</n><p>").append(r.nextInt(900)).append("</p></o>");
      StringWriter w = new StringWriter();
      t.newTransformer().transform(new StreamSource(new StringReader(b.append("</os>").toString())), new StreamResult(w));
      n += (kept[d % 40] = w.toString()).length();
    }
    System.out.println(n);
  }
}
