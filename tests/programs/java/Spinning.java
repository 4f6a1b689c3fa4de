// One thread spins in a monitor, which the main thread waits for. With an argument, the main thread
// instead repeats the method of that name.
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

  interface Shape { int area(int n); }
  static class Square implements Shape { public int area(int n) { return n * n; } }
  static class Line implements Shape { public int area(int n) { return n + 1; } }
  static class Dot implements Shape { public int area(int n) { return n ^ 5; } }

  static final Shape[] SHAPES = {new Square(), new Line(), new Dot()};
  static final byte[] FROM = new byte[1 << 14], TO = new byte[1 << 14];
  static volatile Object kept;
  static int sum;

  static int leaf(int n) { return n * 31 + 7; }
  static int middle(int n) { return leaf(n) + SHAPES[n % 3].area(n); }
  static void calls() {
    for (int n = 0; n < 200; n++) sum += middle(n);
  }

  static long hot(long seed) {
    for (int n = 0; n < 500; n++) seed = seed * 6364136223846793005L + (seed >>> 29);
    return seed;
  }
  static int cold(int n) { return n + 3; }
  static void inlined() { sum += cold((int) hot(cold(sum))); }

  static void copy(int n) { System.arraycopy(FROM, 0, TO, n & 7, FROM.length - 8); }
  static double power(int n) { return Math.pow(n, 1.37) + Math.sin(n); }
  static long clock() { return System.nanoTime(); }
  static void allocate(int n) { kept = new int[2 + (n & 1)][8]; }
  static int ask() { return Thread.holdsLock(FROM) ? 1 : 2; }
  static void stubs() {
    for (int n = 0; n < 20; n++) {
      copy(n);
      sum += power(n) + clock() + ask();
      allocate(n);
    }
  }

  static void repeat(String what, int times) {
    boolean isCalls = what.equals("calls"), isInlined = what.equals("inlined");
    for (int round = 0; round < times; round++) {
      if (isCalls) calls();
      else if (isInlined) inlined();
      else stubs();
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    for (int round = 0; arguments.length > 0; round++) {
      repeat(arguments[0], 10);
      if (round == 1000) System.out.println("ready");
    }
    new Thread(Spinning::hold, "holder").start();
    while (count < 1000000) Thread.sleep(1);
    System.out.println("ready");
    synchronized (ledger) {
      count = -1;
    }
  }
}
