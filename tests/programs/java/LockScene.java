import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Threads that hold locks and wait for others for good. Each argument is a thread:
 * NAME:HELD,HELD:HOW:WANTED. A lock's name is its kind and a number. The program prints a line when
 * all have settled, and another after each command on its input. It also runs in a guest.
 */
public class LockScene {
  static final Map<String, Object> locks = new HashMap<>();
  static final CountDownLatch allHold = new CountDownLatch(1);
  static final Object[] garbage = new Object[4096];

  static class Account {}

  static Object newLock(String name) {
    return switch (name.replaceAll("[0-9]", "")) {
      case "monitor", "inflated", "notified" -> new Account();
      case "array" -> new int[3];
      case "class" -> Account.class;
      case "unfair" -> new ReentrantLock();
      case "fair" -> new ReentrantLock(true);
      case "write" -> new ReentrantReadWriteLock();
      default -> throw new IllegalArgumentException(name);
    };
  }

  // Null for a monitor.
  static Lock exclusive(Object lock) {
    if (lock instanceof ReadWriteLock both) return both.writeLock();
    return lock instanceof Lock only ? only : null;
  }

  static class Actor extends Thread {
    final String[] held;
    final String how;
    final String wanted;
    volatile boolean holdsAll;
    volatile boolean isAtLastStep;

    Actor(String[] words) {
      super(words[0]);
      held = words[1].isEmpty() ? new String[0] : words[1].split(",");
      how = words[2];
      wanted = words[3];
      for (String name : held) locks.computeIfAbsent(name, LockScene::newLock);
      if (!wanted.isEmpty()) locks.computeIfAbsent(wanted, LockScene::newLock);
    }

    // These must have had the wanted lock before its holder takes it.
    boolean goesFirst() {
      return how.equals("wait") || how.equals("poll") || how.equals("await");
    }

    @Override
    public void run() {
      try {
        holdFrom(0);
      } catch (InterruptedException e) {
        throw new IllegalStateException(e);
      }
    }

    void holdFrom(int index) throws InterruptedException {
      if (index == held.length) {
        holdsAll = true;
        if (!goesFirst()) allHold.await();
        isAtLastStep = true;
        block(locks.get(wanted));
      } else if (exclusive(locks.get(held[index])) != null) {
        exclusive(locks.get(held[index])).lock();
        holdFrom(index + 1);
      } else {
        Object monitor = locks.get(held[index]);
        synchronized (monitor) {
          if (held[index].startsWith("inflated")) monitor.wait(1);
          if (held[index].startsWith("notified")) monitor.notifyAll();
          holdFrom(index + 1);
        }
      }
    }

    void block(Object lock) throws InterruptedException {
      switch (how) {
        case "sleep" -> Thread.sleep(Long.MAX_VALUE);
        case "lock" -> exclusive(lock).lock();
        case "try" -> exclusive(lock).tryLock(1, TimeUnit.DAYS);
        case "read" -> ((ReadWriteLock) lock).readLock().lock();
        case "await" -> {
          exclusive(lock).lock();
          exclusive(lock).newCondition().await();
        }
        default -> {
          synchronized (lock) {
            while (true) lock.wait(how.equals("poll") ? 1 : 0);
          }
        }
      }
    }

    boolean hasSettled() {
      State state = getState();
      boolean wantsMonitor = how.equals("enter") || how.equals("poll");
      return isAtLastStep && (wantsMonitor ? state == State.BLOCKED : state != State.RUNNABLE);
    }
  }

  static void litter() {
    int place = ThreadLocalRandom.current().nextInt(garbage.length);
    garbage[place] = new byte[place];
  }

  static void collectForever() {
    for (int round = 1; ; round++) {
      litter();
      if (round % 50_000 == 0) System.gc();
    }
  }

  // Takes one lock of a group at a time, or two in the order of their places.
  static void contend(Object[] group, int first, int count) {
    if (count == 0 || first == group.length) {
      litter();
      if (ThreadLocalRandom.current().nextInt(4) == 0) Thread.yield();
      return;
    }
    int place = ThreadLocalRandom.current().nextInt(first, group.length);
    if (group[place] instanceof Lock lock) {
      lock.lock();
      contend(group, place + 1, count - 1);
      lock.unlock();
    } else {
      synchronized (group[place]) {
        contend(group, place + 1, count - 1);
      }
    }
  }

  static void startContending() {
    for (int number = 0; number < 3; number++) {
      Object[] group = {new Account(), new ReentrantLock(true), new Account(), new ReentrantLock()};
      contend(group, 0, 2);  // so that the groups do not meet at a class loader's lock
      for (int member = 0; member < 2 + number; member++) {
        new Thread(() -> {
          while (true) contend(group, 0, 2);
        }, "busy" + number + "-" + member).start();
      }
    }
  }

  // Words like WAITER:OWNER:CLASS, and then the names of those that the JVM finds deadlocked.
  static String ownAnswer() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    StringBuilder answer = new StringBuilder();
    for (ThreadInfo info : threads.getThreadInfo(threads.getAllThreadIds())) {
      if (info == null || info.getLockOwnerName() == null) continue;
      String kind = info.getLockInfo().getClassName();
      // It also names the owner of a monitor on which a thread waits to be notified.
      if (info.getThreadState() == Thread.State.BLOCKED || kind.startsWith("java.util")) {
        answer.append(info.getThreadName() + ":" + info.getLockOwnerName() + ":" + kind + " ");
      }
    }
    answer.append("|");
    long[] deadlocked = threads.findDeadlockedThreads();
    for (ThreadInfo info : threads.getThreadInfo(deadlocked == null ? new long[0] : deadlocked)) {
      answer.append(" " + info.getThreadName());
    }
    return answer.toString();
  }

  public static void main(String[] arguments) throws Exception {
    List<Actor> actors = new ArrayList<>();
    for (String argument : arguments) actors.add(new Actor(argument.split(":", -1)));
    actors.sort((one, other) -> Boolean.compare(other.goesFirst(), one.goesFirst()));
    for (Actor actor : actors) {
      actor.start();
      while (!actor.holdsAll || actor.getState() == Thread.State.RUNNABLE) Thread.sleep(1);
    }
    allHold.countDown();
    for (Actor actor : actors) {
      while (!actor.hasSettled()) Thread.sleep(1);
    }
    System.out.println();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String command; (command = input.readLine()) != null; ) {
      switch (command) {
        case "collect" -> System.gc();
        case "churn" -> new Thread(LockScene::collectForever, "churn").start();
        case "contend" -> startContending();
        default -> System.out.print(ownAnswer());
      }
      System.out.println();
    }
    System.exit(0);
  }
}
