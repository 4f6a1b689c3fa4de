// Where the threads of a JVM wait for work.
#include <algorithm>

#include "pfx/runtimes/idleness.hpp"

namespace pfx {
namespace {

std::span<const Landmark> java_landmarks() {
  using enum Landmark::Sign;
  using enum Idleness;
  static constexpr Landmark table[] = {
      {"java.util.concurrent.ThreadPoolExecutor.getTask", "", idles, pool},
      {"java.util.concurrent.ThreadPoolExecutor.runWorker", "", runs_task},
      {"java.util.concurrent.ThreadPoolExecutor.awaitTermination", "", idles, supervisor},
      {"java.util.concurrent.ForkJoinPool.awaitWork", "", idles, pool},
      {"java.util.concurrent.ForkJoinTask.doExec", "", runs_task},
      {"java.util.concurrent.DelayScheduler.loop", "", idles, runtime},
      {"java.util.TimerThread.mainLoop", "", idles, pool, "java.lang.Object.wait"},
      {"java.lang.ref.Reference.waitForReferencePendingList", "", idles, runtime},
      {"java.lang.ref.ReferenceQueue.remove", "", idles, runtime},
      {"java.lang.ref.NativeReferenceQueue.remove", "", idles, runtime},
      {"java.lang.ref.NativeReferenceQueue.await", "", idles, runtime},
      {"java.lang.ProcessHandleImpl.waitForProcessExit0", "", idles, runtime},
      {"java.lang.VirtualThread.unblockVirtualThreads", "", idles, runtime},
      {"sun.nio.ch.Poller.*", "", idles, runtime},
      {"sun.nio.ch.EPollPort$EventHandlerTask.poll", "", idles, event_loop},
      {"sun.nio.fs.LinuxWatchService$Poller.run", "", idles, runtime},
      {"sun.net.www.http.KeepAliveCache.run", "", idles, runtime},
      {"jdk.internal.net.http.HttpClientImpl$SelectorManager.run", "", idles, event_loop},
      {"sun.net.httpserver.ServerImpl$Dispatcher.run", "", idles, event_loop},
      {"sun.net.httpserver.ServerImpl$Exchange.run", "", runs_task},
      {"java.lang.Object.wait", "", blocks},
      {"java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject.await*", "", blocks},
      {"java.util.concurrent.locks.AbstractQueuedLongSynchronizer$ConditionObject.await*", "",
       blocks},
      {"java.util.concurrent.ArrayBlockingQueue.take", "", blocks},
      {"java.util.concurrent.ArrayBlockingQueue.poll", "", blocks},
      {"java.util.concurrent.LinkedBlockingQueue.take", "", blocks},
      {"java.util.concurrent.LinkedBlockingQueue.poll", "", blocks},
      {"java.util.concurrent.LinkedBlockingDeque.take*", "", blocks},
      {"java.util.concurrent.PriorityBlockingQueue.take", "", blocks},
      {"java.util.concurrent.DelayQueue.take", "", blocks},
      {"java.util.concurrent.SynchronousQueue.take", "", blocks},
      {"java.util.concurrent.LinkedTransferQueue.take", "", blocks},

      {"org.apache.tomcat.util.threads.TaskQueue.take", "", idles, pool},
      {"org.apache.tomcat.util.threads.TaskQueue.poll", "", idles, pool},
      {"org.apache.tomcat.util.threads.ThreadPoolExecutor.runWorker", "", runs_task},
      {"org.apache.tomcat.util.net.NioEndpoint$Poller.run", "", idles, event_loop},
      {"org.eclipse.jetty.util.BlockingArrayQueue.poll", "", idles, pool},
      {"org.eclipse.jetty.io.ManagedSelector.nioSelect", "", idles, event_loop},
      {"org.eclipse.jetty.server.Server.handle", "", runs_task},
      {"io.netty.channel.nio.SelectedSelectionKeySetSelector.select", "", idles, event_loop},
      {"io.netty.channel.epoll.Native.epollWait*", "", idles, event_loop},
  };
  return table;
}

// The collector, the compilers, and the launcher's first thread, which only waits for `main`.
bool is_jvms_own(const WaitingStack& stack) {
  const auto may_run_java = [](const Frame* frame) {
    return frame->is_cut() || module_name_of(*frame).starts_with('[') ||
           function_of(*frame).starts_with("JavaCalls::");
  };
  return (has_module(stack, "libjvm.so") || has_module(stack, "libjli.so")) &&
         std::ranges::none_of(stack.frames, may_run_java);
}

}  // namespace

std::optional<WaitReading> read_java_wait(const WaitingStack& stack) {
  const std::vector<const Frame*> frames = frames_in(stack, "java");
  if (frames.empty()) {
    if (stack.kind == WaitKind::other || !is_jvms_own(stack)) return std::nullopt;
    return WaitReading{Idleness::runtime};
  }
  WaitingStack seen = stack;
  seen.is_main_thread = has_module(stack, "libjli.so");
  if (has_function(stack, "java.lang.Thread.join")) seen.kind = WaitKind::end;
  if (has_function(stack, "java.lang.Thread.sleep*")) seen.kind = WaitKind::sleep;
  return read_by_landmarks(seen, frames, java_landmarks(), origin_by_flags);
}

}  // namespace pfx
