// Asks the kernel for what /proc does not tell: which descriptors share an open file, who else
// refers to it, what lies at a socket's other end, and on which of those a thread sleeps.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "pfx/blocked/census.h"

struct census_bpf;

namespace pfx {

// Counts steps, so that another thread can tell slow work from work that is stuck.
using Progress = std::atomic<uint64_t>;

// Of the tracer's pid namespace and those below it, in the order of the threads' ids.
struct Census {
  std::vector<pfx_census_descriptor> descriptors;  // up to a limit
  std::vector<pfx_census_thread> threads;
};

// Its programs hook nothing, and run only when they are asked.
class CensusTaker {
 public:
  // Make it before the trace starts, since loading makes map syscalls. Throws Error.
  CensusTaker();

  Census take(Progress& progress);
  // Whether a thread that a census cannot see may know itself by this id.
  bool may_be_hidden(uint32_t inner_tid);

 private:
  std::unique_ptr<census_bpf, void (*)(census_bpf*)> bpf_;
};

}  // namespace pfx
