#include "pfx/capture/kernel_features.hpp"

#include <bpf/btf.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <span>
#include <vector>

#include "pfx/base/words.hpp"
#include "pfx/capture/scope.h"

namespace pfx {
namespace {

void note_id(pfx_type_ids& ids, std::string_view name, uint32_t id) {
  const std::pair<std::string_view, __u32*> fields[] = {{"task_struct", &ids.task_struct},
                                                        {"file", &ids.file},
                                                        {"dentry", &ids.dentry},
                                                        {"inode", &ids.inode},
                                                        {"mount", &ids.mount},
                                                        {"vfsmount", &ids.vfsmount},
                                                        {"socket", &ids.socket},
                                                        {"sock", &ids.sock},
                                                        {"sock_common", &ids.sock_common},
                                                        {"timespec64", &ids.timespec64},
                                                        {"io_kiocb", &ids.io_kiocb}};
  for (const auto& [wanted, field] : fields) {
    if (name == wanted && *field == 0) *field = id;
  }
}

std::string_view name_at(const btf* types, uint32_t offset) {
  return btf__name_by_offset(types, offset);
}

// In bytes. It looks into members that have no name.
// NOLINTNEXTLINE(misc-no-recursion)
std::optional<int64_t> member_offset(const btf* types, uint32_t id, std::string_view name) {
  const btf_type* type = btf__type_by_id(types, btf__resolve_type(types, id));
  for (int i = 0; type != nullptr && btf_is_composite(type) && i < btf_vlen(type); i++) {
    const btf_member& member = btf_members(type)[i];
    const int64_t offset = btf_member_bit_offset(type, i) / 8;
    if (name_at(types, member.name_off) == name) return offset;
    if (member.name_off != 0) continue;
    if (const auto inner = member_offset(types, member.type, name)) return offset + *inner;
  }
  return std::nullopt;
}

pfx_preempt_count find_preempt_count(const btf* types, const btf_type* per_cpu) {
  pfx_preempt_count found{.hardirq_bits = 0x7fff0000};
  if (per_cpu == nullptr) return found;
  std::optional<int64_t> queue;
  std::optional<int64_t> count;
  for (const btf_var_secinfo& place : std::span(btf_var_secinfos(per_cpu), btf_vlen(per_cpu))) {
    const btf_type* variable = btf__type_by_id(types, place.type);
    const std::string_view name = name_at(types, variable->name_off);
    if (name == "runqueues") queue = place.offset;
    if (name == "__preempt_count") {
      count = place.offset;
      found.is_wide = place.size == sizeof(uint64_t);
    }
    // Kernels that have this count how often interrupts are disabled in bits 16 to 23.
    if (name == "local_interrupt_disable_state") found.hardirq_bits = 0x7f000000;
    if (name != "pcpu_hot") continue;  // Linux 6.2 to 6.14 keep the count in this
    if (const auto inner = member_offset(types, variable->type, "preempt_count")) {
      count = place.offset + *inner;
    }
  }
  if (queue && count) found.offset = *count - *queue;
  return found;
}

#define PFX_QUOTE_FUNCTION(name) "bpf_" #name,
// NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
constexpr std::string_view function_names[] = {PFX_KERNEL_FUNCTIONS(PFX_QUOTE_FUNCTION)};

}  // namespace

int KernelFeatures::read() {
  types_.reset(btf__load_vmlinux_btf(), btf__free);
  if (!types_) return errno;
  const btf_type* per_cpu = nullptr;
  for (uint32_t id = 1, count = btf__type_cnt(types()); id < count; id++) {
    const btf_type* type = btf__type_by_id(types(), id);
    const auto name = [&] { return name_at(types(), type->name_off); };
    if (btf_is_struct(type)) note_id(type_ids_, name(), id);
    if (btf_is_datasec(type) && name() == ".data..percpu") per_cpu = type;
    if (btf_is_typedef(type) && name().starts_with("btf_trace_")) attach_ids_.emplace(name(), id);
    if (!btf_is_func(type) || !name().starts_with("bpf_")) continue;
    if (name().starts_with("bpf_iter_")) attach_ids_.emplace(name(), id);
    const size_t index = std::ranges::find(function_names, name()) - function_names;
    if (index < function_ids_.size()) function_ids_[index] = static_cast<int32_t>(id);
  }
  preempt_count_ = find_preempt_count(types(), per_cpu);
  return 0;
}

bool KernelFeatures::has_member(const char* struct_name, std::string_view member) const {
  const int id = btf__find_by_name_kind(types(), struct_name, BTF_KIND_STRUCT);
  return id > 0 && member_offset(types(), id, member);
}

uint32_t KernelFeatures::attach_id(const std::string& name) const {
  const auto found = attach_ids_.find(name);
  return found == attach_ids_.end() ? 0 : found->second;
}

// The typedef names a pointer to a function, whose first parameter is not the tracepoint's own.
int KernelFeatures::tracepoint_arguments(const std::string& name) const {
  const uint32_t id = tracepoint_id(name);
  if (id == 0) return 0;
  const btf_type* pointer = btf__type_by_id(types(), btf__type_by_id(types(), id)->type);
  return btf_vlen(btf__type_by_id(types(), pointer->type)) - 1;
}

uint32_t KernelFeatures::cgroup_controller(const std::string& name) const {
  const int id = btf__find_by_name_kind(types(), "cgroup_subsys_id", BTF_KIND_ENUM);
  if (id <= 0) return PFX_NO_CONTROLLER;
  const btf_type* type = btf__type_by_id(types(), id);
  const std::string wanted = (name == "blkio" ? "io" : name) + "_cgrp_id";
  for (const auto& value : std::span(btf_enum(type), btf_vlen(type))) {
    if (wanted == name_at(types(), value.name_off)) return value.val;
  }
  return PFX_NO_CONTROLLER;
}

std::string KernelFeatures::describe() const {
  std::vector<std::string_view> present;
  if (tracepoint_id("io_uring_complete")) present.emplace_back("io_uring");
  if (function_id(PFX_FUNCTION_rdonly_cast)) present.emplace_back("direct reads");
  if (function_id(PFX_FUNCTION_task_from_pid)) present.emplace_back("tasks by id");
  if (function_id(PFX_FUNCTION_dynptr_from_file)) present.emplace_back("reads of the page cache");
  return present.empty() ? "none" : join(present, ", ");
}

}  // namespace pfx
