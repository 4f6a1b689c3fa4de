#pragma once

#include <string>

#include "pfx/base/unique_fd.hpp"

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

 private:
  UniqueFd file_;
  bool has_prepare_exec_ = false;
};

}  // namespace pfx
