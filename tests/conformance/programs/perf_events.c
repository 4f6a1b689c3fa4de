// Perf events that count this process alone.
#include <linux/perf_event.h>

#include "conformance.h"

// The unknown flag makes the call fail.
static void refused(const void* attributes) { SYS(perf_event_open, attributes, 0, -1, -1, 0xff); }

int main(void) {
  enter_scratch_directory();
  struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                  .size = sizeof clock,
                                  .config = PERF_COUNT_SW_TASK_CLOCK,
                                  .disabled = 1};
  const int event = SYS(perf_event_open, &clock, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  SYS(ioctl, event, PERF_EVENT_IOC_ENABLE, 0);
  SYS(ioctl, event, PERF_EVENT_IOC_DISABLE, PERF_IOC_FLAG_GROUP);
  SYS(ioctl, event, PERF_EVENT_IOC_ID, &(uint64_t){0});
  SYS(ioctl, event, PERF_EVENT_IOC_PERIOD, &(uint64_t){1000});
  SYS(ioctl, event, PERF_EVENT_IOC_SET_OUTPUT, -1);
  SYS(ioctl, event, PERF_EVENT_IOC_SET_FILTER, "filter");
  SYS(ioctl, event, PERF_EVENT_IOC_REFRESH, 1);

  union {
    struct perf_event_attr attributes;
    unsigned char bytes[160];
  } any;
  for (unsigned size = 0; size <= sizeof any; size += 8) {
    memset(&any, 0xff, sizeof any);
    any.attributes.size = size;
    any.attributes.type = size / 8 % 7;
    any.attributes.__reserved_2 = 0;
    refused(&any);
  }
  for (unsigned i = 0; i < 72; ++i) {
    refused(&(struct perf_event_attr){.type = i % 6, .size = 64, .config = i / 6, .precise_ip = i});
  }
  refused(NULL);
  refused(at_page_end(16));
  memset(&any, 0, sizeof any);
  any.attributes.size = sizeof any;
  any.bytes[sizeof any - 1] = 1;
  SYS(perf_event_open, &any, 0, -1, -1, 0);
  return 0;
}
