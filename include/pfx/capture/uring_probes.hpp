// The part of loading the BPF object that concerns io_uring.
#pragma once

#include "pfx/capture/uring.h"

struct bpf_object;

namespace pfx {

// Before the load: leaves in the hooks that fit this kernel, or none, and then none of their maps.
// Throws Error if they are wanted and the kernel has no io_uring.
void choose_uring_hooks(bpf_object& object, bool wanted);

// After the load. Chooses the secret. Throws Error.
void set_up_uring_hooks(bpf_object& object, pfx_uring_setup setup);

}  // namespace pfx
