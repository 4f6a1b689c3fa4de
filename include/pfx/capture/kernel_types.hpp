#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "pfx/base/unique_fd.hpp"
#include "pfx/capture/control.h"
#include "pfx/capture/kernel_functions.h"
#include "pfx/capture/preempt_count.h"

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
  // Fills the file; `wanted` is the BPF objects' own BTF. Returns 0 or an errno.
  int extract(std::initializer_list<const btf*> wanted);

  // What a program attaches to; 0 if the kernel lacks it.
  uint32_t tracepoint_id(const std::string& name) const;
  uint32_t iterator_id(const std::string& name) const;

  // Whether BPF can read the page cache, as from Linux 6.19.
  bool can_read_files() const { return function_ids_[PFX_FUNCTION_dynptr_from_file] != 0; }

  // Both came with Linux 6.2.
  bool can_read_directly() const { return function_ids_[PFX_FUNCTION_rdonly_cast] != 0; }
  bool can_find_tasks() const { return function_ids_[PFX_FUNCTION_task_from_pid] != 0; }

  const pfx_type_ids& ids() const { return ids_; }  // after extract()
  const pfx_preempt_count& preempt_count() const { return preempt_count_; }

 private:
  uint32_t attach_point(const std::string& name) const;

  UniqueFd file_;
  std::unique_ptr<btf, void (*)(btf*)> kernel_;  // from load() until extract()
  std::map<std::string, uint32_t> attach_points_;
  std::array<int32_t, PFX_KERNEL_FUNCTION_COUNT> function_ids_{};
  pfx_type_ids ids_{};
  pfx_preempt_count preempt_count_{};
};

}  // namespace pfx
