// Blocks in several kinds of frames and on several kinds of locks, for
// tests/fuzz/runtime_fuzzer.cpp. Under -Xbatch, descend() is compiled, with inlined() in it.
import java.io.IOException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

public class Fuzzed {
  static class Monitor {}

  static final Monitor monitor = new Monitor();
  static final ReentrantLock lock = new ReentrantLock();
  static final ReentrantReadWriteLock table = new ReentrantReadWriteLock();

  static void inlined(int depth, Runnable last) { descend(depth - 1, last); }

  static void descend(int depth, Runnable last) {
    if (depth > 0) inlined(depth, last);
    else last.run();
  }

  static void enterMonitor() {
    synchronized (monitor) {}
  }

  static void awaitNotice() {
    final Object condition = new Object();
    synchronized (condition) {
      try {
        while (true) condition.wait();
      } catch (InterruptedException stop) {
        return;
      }
    }
  }

  static void block(Runnable wait) {
    final Thread thread = new Thread(() -> descend(5, wait));
    thread.setDaemon(true);
    thread.start();
    while (thread.getState() == Thread.State.RUNNABLE) Thread.yield();
  }

  public static void main(String[] words) throws IOException {
    // With so many kinds of callee, a further one does not discard the compiled code.
    final Runnable[] callees = {() -> {}, () -> {}, () -> {}, () -> {}};
    for (int round = 0; round < 20000; round++) descend(5, callees[round % callees.length]);

    lock.lock();
    table.writeLock().lock();
    synchronized (monitor) {
      block(Fuzzed::enterMonitor);
      block(Fuzzed::awaitNotice);
      block(lock::lock);
      block(lock::lock);
      block(table.readLock()::lock);
      System.out.println("descend inlined enterMonitor Fuzzed$Monitor ReentrantLock$NonfairSync");
      System.in.read();
    }
  }
}
