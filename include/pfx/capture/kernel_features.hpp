#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>

#include "pfx/capture/control.h"
#include "pfx/capture/kernel_functions.h"
#include "pfx/capture/preempt_count.h"

struct btf;

namespace pfx {

// What the running kernel offers, from one reading of its BTF.
class KernelFeatures {
 public:
  // Returns 0 or an errno.
  int read();
  const btf* types() const { return types_.get(); }

  // What a program attaches to; 0 if the kernel lacks it.
  uint32_t tracepoint_id(const std::string& name) const { return attach_id("btf_trace_" + name); }
  uint32_t iterator_id(const std::string& name) const { return attach_id("bpf_iter_" + name); }
  int tracepoint_arguments(const std::string& name) const;  // 0 if the kernel lacks it
  bool has_member(const char* struct_name, std::string_view member) const;
  // By PFX_FUNCTION_*; 0 for one that the kernel lacks.
  int32_t function_id(size_t function) const { return function_ids_.at(function); }
  // The index of a v1 controller, whose order depends on the kernel's configuration.
  uint32_t cgroup_controller(const std::string& name) const;
  const pfx_type_ids& type_ids() const { return type_ids_; }
  const pfx_preempt_count& preempt_count() const { return preempt_count_; }

  // For --check: what it has of the features that a trace can do without.
  std::string describe() const;

 private:
  uint32_t attach_id(const std::string& name) const;

  std::shared_ptr<btf> types_;
  std::map<std::string, uint32_t> attach_ids_;
  std::array<int32_t, PFX_KERNEL_FUNCTION_COUNT> function_ids_{};
  pfx_type_ids type_ids_{};
  pfx_preempt_count preempt_count_{};
};

}  // namespace pfx
