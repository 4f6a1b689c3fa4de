import java.util.concurrent.Phaser;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Two deadlocks that leave Java on their way. The argument is the library of native_cycles.c. */
public class NativeCycles {
  static native void lockMutex();

  static native int startChildThatWaitsForThisThread();

  static native void readFromChild();

  public static void main(String[] arguments) {
    System.load(arguments[0]);
    Phaser allHold = new Phaser(4);
    Object monitor = new Object();
    Lock lock = new ReentrantLock();
    new Thread(() -> {
      synchronized (monitor) {
        allHold.arriveAndAwaitAdvance();
        lockMutex();
      }
    }, "wants-mutex").start();
    new Thread(() -> {
      lockMutex();
      allHold.arriveAndAwaitAdvance();
      synchronized (monitor) {
        throw new IllegalStateException();
      }
    }, "wants-monitor").start();
    new Thread(() -> {
      lock.lock();
      allHold.arriveAndAwaitAdvance();
      readFromChild();
    }, "wants-bytes").start();
    new Thread(() -> {
      System.out.println(startChildThatWaitsForThisThread());
      allHold.arriveAndAwaitAdvance();
      lock.lock();
    }, "wants-lock").start();
  }
}
