#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "pfx/base/unique_fd.hpp"
#include "pfx/capture/control.h"
#include "pfx/capture/kernel_functions.h"

struct btf;

namespace pfx {

// A file of BTF with only those of the kernel's types that the BPF code names.
//
// libbpf searches all 100,000 or more of the kernel's types once for each that it relocates, which
// takes a third of start-up. This takes one search.
class KernelTypes {
 public:
  KernelTypes();
  std::string path() const;
  // Reads the kernel's BTF. Returns 0 or an errno.
  int load();
  // Makes a BPF object's calls of kernel_functions.h real, for those that this kernel has.
  void link_functions(std::span<char> object) const;
  // Fills the file; `wanted` is the BPF object's own BTF. Returns 0 or an errno.
  int extract(const btf* wanted);

  // Known after extract(). The tracepoint came with Linux 6.10.
  bool has_prepare_exec() const { return has_prepare_exec_; }

  // Whether BPF can read the page cache, as from Linux 6.19.
  bool can_read_files() const { return function_ids_[PFX_FUNCTION_bpf_dynptr_from_file] != 0; }

  // Unset if the kernel lacks bpf_rdonly_cast, which came with Linux 6.2.
  std::optional<pfx_type_ids> ids_for_direct_reads() const {
    return function_ids_[PFX_FUNCTION_bpf_rdonly_cast] != 0 ? std::optional(ids_) : std::nullopt;
  }

 private:
  UniqueFd file_;
  std::unique_ptr<btf, void (*)(btf*)> kernel_;  // from load() until extract()
  bool has_prepare_exec_ = false;
  std::array<int32_t, PFX_KERNEL_FUNCTION_COUNT> function_ids_{};
  pfx_type_ids ids_{};
};

}  // namespace pfx
