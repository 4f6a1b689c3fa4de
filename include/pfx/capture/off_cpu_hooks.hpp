// Setting up the programs of bpf/off_cpu.h.
#pragma once

#include <cstdint>

struct bpf_object;

namespace pfx {

// Call it before the object is loaded.
void choose_off_cpu_hooks(bpf_object* object, bool wanted);

// How to tell from the kernel's preemption count that an interrupt is being served.
struct PreemptCount {
  int64_t offset = 0;  // on x86, from the same CPU's run queue; 0 if it is unknown
  uint32_t hardirq_bits = 0x7fff0000;
};

// Reads the kernel's BTF. Warns if that does not tell, since wakers then go unnamed.
PreemptCount find_preempt_count();

}  // namespace pfx
