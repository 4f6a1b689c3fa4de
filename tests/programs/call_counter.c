// call_counter EVENT_ID COMMAND...: runs the command, and prints the kernel's count of that trace
// event for it and its descendants. That count runs from perf_event_open's return to the read that
// follows.
#include <linux/perf_event.h>
#include <stdint.h>

#include "scenario.h"

int main(int argc, char** argv) {
  require(argc > 2, "usage");
  struct perf_event_attr event = {
      .type = PERF_TYPE_TRACEPOINT, .size = sizeof event, .config = atol(argv[1]), .inherit = 1};
  const int counter = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  require(counter >= 0, "perf_event_open");
  const pid_t child = fork();
  if (child == 0) require(execvp(argv[2], argv + 2) == 0, argv[2]);
  reap(child);
  uint64_t count = 0;
  require(read(counter, &count, sizeof count) == sizeof count, "read");
  say((long)count);
  return 0;
}
