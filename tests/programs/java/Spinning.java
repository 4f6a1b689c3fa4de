// One thread spins in a monitor, which the main thread waits for.
public class Spinning {
  static final Object ledger = new Object();
  static volatile long count;

  static void countForever() {
    while (count >= 0) count++;
  }

  static void hold() {
    synchronized (ledger) {
      countForever();
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    new Thread(Spinning::hold, "holder").start();
    while (count < 1000000) Thread.sleep(1);
    System.out.println("ready");
    synchronized (ledger) {
      count = -1;
    }
  }
}
