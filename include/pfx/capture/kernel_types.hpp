#pragma once

#include <string>

#include <optional>
#include "pfx/base/unique_fd.hpp"
#include "pfx/capture/control.h"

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
  // Fills the file; `wanted` is the BPF object's own BTF. Returns 0 or an errno.
  int extract(const btf* wanted);

  // Known after extract(). The tracepoint came with Linux 6.10.
  bool has_prepare_exec() const { return has_prepare_exec_; }

  // Whether BPF can read the page cache, as from Linux 6.19.
  bool can_read_files() const { return can_read_files_; }

  // Unset if the kernel lacks bpf_rdonly_cast, which came with Linux 6.2.
  std::optional<pfx_type_ids> ids_for_direct_reads() const {
    return can_cast_ ? std::optional(ids_) : std::nullopt;
  }

 private:
  UniqueFd file_;
  bool has_prepare_exec_ = false;
  bool can_read_files_ = false;
  bool can_cast_ = false;
  pfx_type_ids ids_{};
};

}  // namespace pfx
