import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.*;

// An HTTP server with an empty pool. Two of its tasks are stuck, and one of those holds a monitor.
public class Shop {
  static final Object stock = new Object();
  static final CountDownLatch stockIsHeld = new CountDownLatch(1);

  static Object fetchPrice() throws InterruptedException {
    synchronized (stock) {
      stockIsHeld.countDown();
      return new LinkedBlockingQueue<>().take();
    }
  }

  static Object reserveStock() throws InterruptedException {
    stockIsHeld.await();
    System.out.println();
    synchronized (stock) {
      return stock;
    }
  }

  static void consume(BlockingQueue<Runnable> jobs) {
    try {
      jobs.take().run();
    } catch (InterruptedException unused) {
      return;
    }
  }

  public static void main(String[] words) throws Exception {
    var pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(22);
    pool.prestartAllCoreThreads();
    var jobs = new LinkedBlockingQueue<Runnable>();
    for (int i = 0; i < 3; i++) new Thread(() -> consume(jobs)).start();
    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.setExecutor(pool);
    server.start();
    pool.submit(Shop::fetchPrice);
    pool.submit(Shop::reserveStock);
  }
}
