#include "pfx/capture/off_cpu_hooks.hpp"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "pfx/base/error.hpp"
#include "pfx/syscalls/abi.hpp"

namespace pfx {
namespace {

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

PreemptCount find_in(const btf* types) {
  PreemptCount found;
  const int section_id = btf__find_by_name_kind(types, ".data..percpu", BTF_KIND_DATASEC);
  if (section_id < 0) return found;
  const btf_type* section = btf__type_by_id(types, section_id);
  std::optional<int64_t> queue;
  std::optional<int64_t> count;
  for (const btf_var_secinfo& place : std::span(btf_var_secinfos(section), btf_vlen(section))) {
    const btf_type* variable = btf__type_by_id(types, place.type);
    const std::string_view name = name_at(types, variable->name_off);
    if (name == "runqueues") queue = place.offset;
    if (name == "__preempt_count") count = place.offset;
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

}  // namespace

void choose_off_cpu_hooks(bpf_object* object, bool wanted) {
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object) {
    if (std::string_view(bpf_program__name(program)).starts_with("why_")) {
      bpf_program__set_autoload(program, wanted);
    }
  }
}

PreemptCount find_preempt_count() {
  const std::unique_ptr<btf, void (*)(btf*)> types(btf__load_vmlinux_btf(), btf__free);
  const PreemptCount found = types ? find_in(types.get()) : PreemptCount{};
  if (found.offset == 0 && host_abi() == Abi::x86_64) {
    notify("--why cannot name wakers, because this kernel's BTF lacks its per-CPU variables");
  }
  return found;
}

}  // namespace pfx
