#include "pfx/capture/kernel_types.hpp"

#include <bpf/btf.h>
#include <linux/bpf.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "pfx/base/bytes.hpp"
#include "pfx/base/error.hpp"

namespace pfx {
namespace {

using Btf = std::unique_ptr<btf, void (*)(btf*)>;

constexpr const char* tracepoint_prefix = "btf_trace_";
constexpr std::string_view function_prefix = "bpf_";
constexpr const char* iterator_prefix = "bpf_iter_";

// Empty unless a relocation can start from this type. "___" begins a suffix that CO-RE ignores.
std::string_view root_name(const btf* types, uint32_t id) {
  const btf_type* type = btf__type_by_id(types, id);
  if (!btf_is_composite(type) && !btf_is_any_enum(type) && !btf_is_typedef(type)) return {};
  const std::string_view name = btf__name_by_offset(types, type->name_off);
  return name.substr(0, name.find("___"));
}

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

#define PFX_QUOTE_FUNCTION(name) #name,
constexpr std::string_view function_names[] = {PFX_KERNEL_FUNCTIONS(PFX_QUOTE_FUNCTION)};

// Copies types with all that they hold by value. A relocation never follows a pointer.
class TypeCopier {
 public:
  TypeCopier(const btf* from, btf* to) : from_(from), to_(to) {}

  uint32_t copy(uint32_t id) {
    if (const auto known = copies_.find(id); known != copies_.end()) return known->second;
    const btf_type* original = btf__type_by_id(from_, id);
    const int added = btf__add_type(to_, from_, original);
    if (added < 0) throw system_error("cannot copy the kernel's BTF", -added);
    // Looked up anew after each copy, which can move the types.
    const auto made = [&] { return const_cast<btf_type*>(btf__type_by_id(to_, added)); };

    if (btf_is_composite(original)) {
      for (int i = 0; i < btf_vlen(original); i++) {
        const uint32_t member = copy(btf_members(original)[i].type);
        btf_members(made())[i].type = member;
      }
    } else if (btf_is_array(original)) {
      const struct btf_array& array = *btf_array(original);
      const struct btf_array copied { copy(array.type), copy(array.index_type), array.nelems };
      *btf_array(made()) = copied;
    } else if (btf_is_mod(original) || btf_is_typedef(original)) {
      const uint32_t target = copy(original->type);
      made()->type = target;
    } else if (btf_is_ptr(original)) {
      made()->type = void_id;
    }
    return copies_[id] = added;
  }

 private:
  static constexpr uint32_t void_id = 0;

  const btf* from_;
  btf* to_;
  std::unordered_map<uint32_t, uint32_t> copies_{{void_id, void_id}};
};

}  // namespace

KernelTypes::KernelTypes()
    : file_(memfd_create("kernel-types", MFD_CLOEXEC)), kernel_(nullptr, btf__free) {
  if (!file_) throw system_error("cannot create a memfd", errno);
}

std::string KernelTypes::path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

int KernelTypes::load() {
  kernel_.reset(btf__load_vmlinux_btf());
  if (!kernel_) return errno;
  const btf_type* per_cpu = nullptr;
  for (uint32_t id = 1, count = btf__type_cnt(kernel_.get()); id < count; id++) {
    const btf_type* type = btf__type_by_id(kernel_.get(), id);
    if (btf_is_datasec(type) && name_at(kernel_.get(), type->name_off) == ".data..percpu")
      per_cpu = type;
    if (!btf_is_func(type) && !btf_is_typedef(type)) continue;
    const std::string_view name = btf__name_by_offset(kernel_.get(), type->name_off);
    if (name.starts_with(btf_is_func(type) ? iterator_prefix : tracepoint_prefix))
      attach_points_.emplace(name, id);
    if (!btf_is_func(type) || !name.starts_with(function_prefix)) continue;
    const size_t index =
        std::ranges::find(function_names, name.substr(function_prefix.size())) - function_names;
    if (index < function_ids_.size()) function_ids_[index] = static_cast<int32_t>(id);
  }
  preempt_count_ = find_preempt_count(kernel_.get(), per_cpu);
  return 0;
}

uint32_t KernelTypes::attach_point(const std::string& name) const {
  const auto found = attach_points_.find(name);
  return found == attach_points_.end() ? 0 : found->second;
}

uint32_t KernelTypes::tracepoint_id(const std::string& name) const {
  return attach_point(tracepoint_prefix + name);
}

uint32_t KernelTypes::iterator_id(const std::string& name) const {
  return attach_point(iterator_prefix + name);
}

void KernelTypes::link_functions(std::span<char> object) const {
  // The sections that hold instructions are aligned in the file.
  for (size_t at = 0; at + sizeof(bpf_insn) <= object.size(); at += sizeof(bpf_insn)) {
    auto call = pfx::load<bpf_insn>(std::as_bytes(object.subspan(at)));
    const uint32_t index = static_cast<uint32_t>(call.imm) - PFX_FIRST_MADE_UP_HELPER;
    if (call.code != (BPF_JMP | BPF_CALL) || index >= function_ids_.size()) continue;
    if (function_ids_[index] == 0) continue;
    call.src_reg = BPF_PSEUDO_KFUNC_CALL;
    call.imm = function_ids_[index];
    std::memcpy(&object[at], &call, sizeof call);
  }
}

int KernelTypes::extract(std::initializer_list<const btf*> wanted) {
  const Btf trimmed(btf__new_empty(), btf__free);
  const Btf kernel = std::move(kernel_);
  if (!trimmed) return errno;

  std::unordered_set<std::string_view> names;
  for (const btf* object : wanted) {
    for (uint32_t id = 1; id < btf__type_cnt(object); id++) names.insert(root_name(object, id));
  }
  TypeCopier copier(kernel.get(), trimmed.get());
  for (uint32_t id = 1, count = btf__type_cnt(kernel.get()); id < count; id++) {
    const std::string_view name = root_name(kernel.get(), id);
    if (!name.empty() && names.contains(name)) copier.copy(id);
    if (!name.empty() && btf_is_struct(btf__type_by_id(kernel.get(), id))) note_id(ids_, name, id);
  }

  uint32_t size = 0;
  const void* bytes = btf__raw_data(trimmed.get(), &size);
  return bytes && write(file_.get(), bytes, size) == size ? 0 : errno;
}

}  // namespace pfx
