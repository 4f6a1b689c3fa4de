// Makes calls from stacks of every kind, and prints what the JVM says those stacks were. Each line
// of input is a scenario. Each line of output is a name and its frames. Runs in a guest.

import java.io.*;
import java.lang.invoke.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

public class Stacks {
  static final Map<List<StackTraceElement>, String> names = new ConcurrentHashMap<>();
  static final AtomicInteger count = new AtomicInteger();
  static volatile long sink;

  static String name(String kind, StackTraceElement[] stack) {
    return names.computeIfAbsent(List.of(stack), key -> "/" + kind + "/" + count.incrementAndGet());
  }

  public static void mark(boolean wanted) {
    if (wanted) new File(name("marker", new Throwable().getStackTrace())).delete();
  }

  interface Step { void take(boolean wanted); }

  static class Near implements Step {
    public void take(boolean wanted) { mark(wanted); }
  }

  static class Deep implements Step {
    public void take(boolean wanted) { descend(5, wanted); }

    synchronized void descend(int depth, boolean wanted) {
      if (depth == 0) mark(wanted);
      else descend(depth - 1, wanted);
    }
  }

  // More arguments than there are registers for, so that frames are extended for them.
  static void wide\u00e9\ud835\udcb3(long a, long b, long c, long d, long e, long f, long g, long h, boolean wanted) {
    sink += a + b + c + d + e + f + g + h;
    mark(wanted);
  }

  static void reflect(boolean wanted) {
    try {
      Stacks.class.getMethod("mark", boolean.class).invoke(null, wanted);
    } catch (ReflectiveOperationException error) {
      throw new AssertionError(error);
    }
  }

  static final MethodHandle HANDLE = handle();

  static MethodHandle handle() {
    try {
      return MethodHandles.lookup().findStatic(
          Stacks.class, "mark", MethodType.methodType(void.class, boolean.class));
    } catch (ReflectiveOperationException error) {
      throw new AssertionError(error);
    }
  }

  static void byHandle(boolean wanted) {
    try {
      HANDLE.invokeExact(wanted);
    } catch (Throwable error) {
      throw new AssertionError(error);
    }
  }

  static final Step[] STEPS = {
    new Near(), new Deep(), Stacks::reflect, Stacks::byHandle,
    wanted -> wide\u00e9\ud835\udcb3(1, 2, 3, 4, 5, 6, 7, 8, wanted),
    wanted -> Optional.of(wanted).ifPresent(Stacks::mark),
  };

  // Each further kind of step refutes what the compiler has assumed about the call.
  static void loop(int kinds) {
    for (int turn = 0; turn < 30000; turn++) {
      STEPS[turn % kinds].take(turn % 1999 == 0);
    }
  }

  // It is loaded again and again under other names, so each copy takes the place of an earlier one.
  public static class Plug0000 implements Runnable {
    static { mark(true); }

    static void inner(boolean wanted) { mark(wanted); }

    public void run() {
      for (int turn = 0; turn <= 6000; turn++) inner(turn % 2000 == 0);
    }
  }

  static Object plug(int number) throws Exception {
    var encoding = StandardCharsets.ISO_8859_1;
    byte[] model = Stacks.class.getResourceAsStream("Stacks$Plug0000.class").readAllBytes();
    String name = "Plug" + (1000 + number % 9000);
    byte[] code = new String(model, encoding).replace("Plug0000", name).getBytes(encoding);
    Class<?> copy = new ClassLoader() {
      Class<?> define() { return defineClass(null, code, 0, code.length); }
    }.define();
    ((Runnable) copy.getConstructor().newInstance()).run();
    return null;
  }

  static int plugs;

  static void work(ExecutorService pool, int rounds, boolean unloads) throws Exception {
    for (int round = 0; round < rounds; round++) {
      int kinds = 1 + round % STEPS.length, number = plugs++;
      Callable<Object> loop = Executors.callable(() -> loop(kinds));
      for (var done : pool.invokeAll(List.of(loop, loop, () -> plug(number)))) done.get();
      if (unloads) System.gc();
    }
    pool.shutdown();
  }

  static void virtual() throws Exception {
    var start = Thread.class.getMethod("startVirtualThread", Runnable.class);
    for (int round = 1; round <= STEPS.length; round++) {
      int kinds = round;
      ((Thread) start.invoke(null, (Runnable) () -> { loop(kinds); resume(3); })).join();
    }
  }

  static void resume(int depth) {
    if (depth > 0) {
      resume(depth - 1);
    } else {
      Thread.yield();
      new File(name("resumed", new Throwable().getStackTrace())).delete();
    }
  }

  int field;

  static int readFirst(Stacks object) { return object.field; }

  static int readSecond(Stacks object) { return object.field; }

  static void fault(Stacks first, Stacks second) {
    try {
      sink += first == SOME ? readSecond(second) : readFirst(first);
    } catch (NullPointerException error) {
      new File(name("fault", error.getStackTrace())).delete();
    }
  }

  static final Stacks SOME = new Stacks();

  // C2 leaves a check to the CPU only where it has never seen a null.
  static void faults() {
    fault(null, null);
    for (int turn = 0; turn < 1000; turn++) fault(new Stacks(), null);
    fault(null, null);
    for (int turn = 0; turn < 20000; turn++) fault(SOME, SOME);
    fault(SOME, null);
  }

  static class Waiter extends Thread {
    final Object monitor;

    Waiter(String name, Object monitor) {
      super(name);
      this.monitor = monitor;
      setDaemon(true);
    }

    void enter(Object object) {
      synchronized (object) { sink++; }
    }

    void await(Object object) { enter(object); }

    public void run() {
      for (int turn = getName().equals("cold") ? 20000 : 0; turn <= 20000; turn++) {
        await(turn == 20000 ? monitor : this);
      }
    }
  }

  static class Parker extends Waiter {
    Parker() { super("parked", null); }

    void await(Object object) { while (object == null) LockSupport.park(); }
  }

  static final Object held = new Object();
  static final List<Thread> waiters = new ArrayList<>();

  static void startAndAwait(Thread thread) throws InterruptedException {
    waiters.add(thread);
    thread.start();
    while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(5);
  }

  // Loading Parker discards the code that the threads before it are waiting in.
  static void block() throws Exception {
    startAndAwait(new Waiter("cold", held));
    startAndAwait(new Waiter("deoptimized", held));
    startAndAwait((Thread) Class.forName("Stacks$Parker").getDeclaredConstructor().newInstance());
    startAndAwait(new Waiter("compiled", held));
    for (Thread thread : waiters) print(thread.getName(), List.of(thread.getStackTrace()));
  }

  static final PrintStream out = new PrintStream(System.out, false, StandardCharsets.UTF_8);

  static void print(String name, List<StackTraceElement> stack) {
    out.print(name);
    for (StackTraceElement frame : stack) {
      out.print(" " + frame.getClassName() + "." + frame.getMethodName() + ":"
          + Objects.toString(frame.getFileName(), "") + ":" + Math.max(frame.getLineNumber(), 0));
    }
    out.println();
  }

  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in));
    synchronized (held) {
      for (String line; (line = input.readLine()) != null; ) {
        String[] words = line.split(" ");
        int rounds = words.length > 1 ? Integer.parseInt(words[1]) : 0;
        switch (words[0]) {
          case "work" -> work(Executors.newFixedThreadPool(3), rounds, false);
          case "churn" -> work(Executors.newFixedThreadPool(3), rounds, true);
          case "virtual" -> virtual();
          case "faults" -> faults();
          case "block" -> block();
          default -> { }
        }
        names.forEach((stack, name) -> print(name, stack));
        out.println();
        out.flush();
        new File("/done/" + words[0]).delete();
      }
    }
  }
}
