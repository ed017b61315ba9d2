import java.sql.*;
import java.util.Random;

/** Derby keeps orders in memory: it inserts, joins, and deletes the oldest. Fixed work. */
public class DerbyDrive {
  public static void main(String[] args) throws Exception {
    System.setProperty("derby.stream.error.field", "java.lang.System.err");
    Connection db = DriverManager.getConnection("jdbc:derby:memory:shop;create=true");
    db.setAutoCommit(false);
    Statement setUp = db.createStatement();
    setUp.execute("create table orders (id int primary key, customer int, note varchar(200), price int)");
    setUp.execute("create index by_customer on orders (customer)");
    PreparedStatement insert = db.prepareStatement("insert into orders values (?, ?, ?, ?)");
    PreparedStatement delete = db.prepareStatement("delete from orders where id = ?");
    PreparedStatement read = db.prepareStatement("select note, price from orders where customer = ? order by price");
    Random random = new Random(1);
    long sum = 0;
    for (int id = 0; id < Integer.parseInt(args[0]); id++) {
      insert.setInt(1, id);
      insert.setInt(2, random.nextInt(500));
      insert.setString(3, "order " + random.nextLong() + " of " + random.nextLong());
      insert.setInt(4, random.nextInt(900));
      insert.execute();
      delete.setInt(1, id - 10_000);
      delete.execute();
      read.setInt(1, random.nextInt(500));
      try (ResultSet rows = read.executeQuery()) {
        while (rows.next()) sum += rows.getString(1).length() + rows.getInt(2);
      }
      if (id % 50 == 0) db.commit();
    }
    System.out.println(sum);
  }
}
