import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;

/** Keeps its first argument and the last 2,000 of 60,000 orders, calls System.gc twice, and exits with its second argument. */
public class Sample {
    static class Order {
        long id;
        char[] note = new char[9];
        Object extra;
    }

    static final ArrayDeque<Order> orders = new ArrayDeque<>();
    static String password;
    static Object garbage;

    public static void main(String[] args) throws Exception {
        password = new StringBuilder(args[0]).reverse().toString();
        for (int i = 0; i < 60_000; i++) {
            Order order = new Order();
            order.id = i;
            password.getChars(0, 9, order.note, 0);
            garbage = new long[20];
            if (i % 1000 == 0) {
                order.extra = new SoftReference<>(new WeakReference<>(new int[1000]));
                Thread.sleep(2);
            }
            orders.add(order);
            if (orders.size() > 2000) {
                orders.remove();
            }
            if (i == 20_000 || i == 40_000) {
                System.gc();
            }
        }
        System.exit(Integer.parseInt(args[1]));
    }
}
