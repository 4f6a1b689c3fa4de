#include "pfx/sources/sources.hpp"

namespace pfx {

Source threads_source();
Source syscalls_source();
Source signals_source();
Source io_uring_source();
Source faults_source();
Source stacks_source();
Source scheduler_source();
Source waiters_source();
Source spans_source();
Source failures_source();

std::span<const Source> all_sources() {
  static const Source table[] = {threads_source(),  syscalls_source(), signals_source(),
                                 io_uring_source(), stacks_source(),   scheduler_source(),
                                 waiters_source(),  spans_source(),    faults_source(),
                                 failures_source()};
  return table;
}

}  // namespace pfx
