#pragma once

#include <malloc.h>

#include <functional>
#include <future>
#include <string>
#include <vector>

#include "pfx/base/unique_fd.hpp"
#include "pfx/capture/hook_plan.hpp"
#include "pfx/capture/kernel_features.hpp"
#include "pfx/capture/programs.hpp"

struct bpf_map;
struct bpf_program;
struct bpf_prog_load_opts;
struct trace_bpf;

namespace pfx {

// Make it before the kernel's features are read, and keep it until the programs are loaded.
struct HeapReuse {
  HeapReuse() {
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
  }
  ~HeapReuse() { malloc_trim(0); }
};

// Opens and loads the tracer's BPF object. libbpf does the work, and this file holds every place
// where its plain way is not used. docs/performance.md has what those for speed save.
//
// Because a supported libbpf or kernel needs it:
// - Newer kernel functions are called by made-up helper numbers, which are replaced here. If they
//   were `__ksym`, libbpf 1.1 would look for a missing one in the kernel's modules, and fail
//   without CAP_SYS_ADMIN.
// - Each program is taken from libbpf once that has relocated it, and loaded here; libbpf is left a
//   stand-in that returns 0. It cannot load one program several times, as Linux 7 needs.
// - A copy's link is made by the bare syscall, since libbpf 1.1 cannot give it a cookie.
//
// For the speed of start-up:
// - The programs that were taken are verified at once, each on a thread of its own.
// - libbpf gets a file with only those of the kernel's types that the object names, since it would
//   search all 100,000 of them for each one.
// - A second object lacks the rarer features, since the verifier takes time even over code that the
//   settings have switched off. One skeleton drives both.
// - The heap keeps the large buffers that the kernel's BTF passes through, so their pages
//   fault once.
// - The two largest maps are created while the kernel's types are being read.
class Loader {
 public:
  // `kernel` must have been read by the time of trim_types(). Throws Error.
  explicit Loader(const KernelFeatures& kernel);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  // The types of any object that is opened with this path must be given to trim_types().
  const char* types_path() const { return types_path_.c_str(); }
  // Throws Error.
  trace_bpf* open(bool is_full) const;
  // Starts to create a map whose size is final, and calls `then` on the same thread. If that fails,
  // loading tries again and says why.
  void create_ahead(bpf_map* map, std::function<void()> then = {});
  // These two return 0 or an errno.
  int trim_types(std::initializer_list<const btf*> of_objects);
  int load(trace_bpf& object, const HookPlan& plan, Programs& programs);

 private:
  struct Verifying {
    Section section;
    std::future<int> descriptor;  // or minus an errno
  };

  int take(bpf_program& program, bpf_prog_load_opts& options);

  const KernelFeatures& kernel_;
  UniqueFd types_file_;
  std::string types_path_;
  int handler_ = -1;
  std::vector<std::future<void>> creating_;
  const HookPlan* plan_ = nullptr;  // during load()
  std::vector<Verifying> verifying_;
};

// Attaches one copy of a `tp_btf` program, with its number as the cookie. Returns the link or -1.
int attach_copy(int program, uint64_t copy);

// Whether PFX_TRACE_DEBUG asks for libbpf's messages and the verifier's log.
bool is_debugging();

}  // namespace pfx
