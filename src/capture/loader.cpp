#include "pfx/capture/loader.hpp"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "basic.skel.h"
#include "pfx/base/error.hpp"
#include "trace.skel.h"

namespace pfx {
namespace {

static_assert(offsetof(trace_bpf::trace_bpf__bss, selection_is_live) ==
              offsetof(basic_bpf::basic_bpf__bss, selection_is_live));
static_assert(sizeof(trace_bpf::trace_bpf__rodata) == sizeof(basic_bpf::basic_bpf__rodata));

// Empty unless a relocation can start from this type. "___" begins a suffix that CO-RE ignores.
std::string_view root_name(const btf* types, uint32_t id) {
  const btf_type* type = btf__type_by_id(types, id);
  if (!btf_is_composite(type) && !btf_is_any_enum(type) && !btf_is_typedef(type)) return {};
  const std::string_view name = btf__name_by_offset(types, type->name_off);
  return name.substr(0, name.find("___"));
}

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

void link_functions(std::span<bpf_insn> code, const KernelFeatures& kernel) {
  for (bpf_insn& call : code) {
    const uint32_t function = static_cast<uint32_t>(call.imm) - PFX_FIRST_MADE_UP_HELPER;
    if (call.code != (BPF_JMP | BPF_CALL) || function >= PFX_KERNEL_FUNCTION_COUNT) continue;
    if (kernel.function_id(function) == 0) continue;
    call.src_reg = BPF_PSEUDO_KFUNC_CALL;
    call.imm = kernel.function_id(function);
  }
}

int verify_and_load(bpf_prog_type type, const char* name, const std::vector<bpf_insn>& code,
                    bpf_prog_load_opts options) {
  const bool prints_log = is_debugging();
  // libbpf fills it only if the load fails.
  std::vector<char> log(prints_log ? BPF_LOG_BUF_SIZE : 0);
  options.log_buf = prints_log ? log.data() : nullptr;
  options.log_size = log.size();
  const int result = bpf_prog_load(type, name, "Dual MIT/GPL", code.data(), code.size(), &options);
  if (result < 0 && prints_log) std::fprintf(stderr, "%s was refused:\n%s\n", name, log.data());
  return result;
}

}  // namespace

bool is_debugging() { return std::getenv("PFX_TRACE_DEBUG") != nullptr; }

Loader::Loader(const KernelFeatures& kernel)
    : kernel_(kernel), types_file_(memfd_create("kernel-types", MFD_CLOEXEC)) {
  if (!types_file_) throw system_error("cannot create a memfd", errno);
  types_path_ = "/proc/self/fd/" + std::to_string(types_file_.get());
  const auto take_program = [](bpf_program* program, bpf_prog_load_opts* options, long self) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<Loader*>(self)->take(*program, *options);
  };
  const libbpf_prog_handler_opts options{.sz = sizeof options,
                                         .cookie = reinterpret_cast<long>(this),
                                         .prog_prepare_load_fn = take_program};
  // For every section whose name libbpf does not know.
  handler_ = libbpf_register_prog_handler(nullptr, BPF_PROG_TYPE_SOCKET_FILTER, {}, &options);
  if (handler_ < 0) throw system_error("cannot prepare to load the BPF programs", -handler_);
}

Loader::~Loader() { libbpf_unregister_prog_handler(handler_); }

trace_bpf* Loader::open(bool is_full) const {
  const bpf_object_open_opts options{.sz = sizeof options, .btf_custom_path = types_path()};
  auto* const bpf = static_cast<trace_bpf*>(calloc(1, sizeof(trace_bpf)));
  int result = bpf ? trace_bpf__create_skeleton(bpf) : -ENOMEM;
  if (result == 0) {
    if (!is_full) bpf->skeleton->data = basic_bpf::elf_bytes(&bpf->skeleton->data_sz);
    result = bpf_object__open_skeleton(bpf->skeleton, &options);
  }
  if (result == 0) return bpf;
  trace_bpf::destroy(bpf);
  throw system_error("cannot open the embedded BPF object", -result);
}

void Loader::create_ahead(bpf_map* map, std::function<void()> then) {
  creating_.push_back(std::async(std::launch::async, [map, then = std::move(then)] {
    const bpf_map_create_opts options{.sz = sizeof options, .map_flags = bpf_map__map_flags(map)};
    const UniqueFd created(bpf_map_create(bpf_map__type(map), bpf_map__name(map),
                                          bpf_map__key_size(map), bpf_map__value_size(map),
                                          bpf_map__max_entries(map), &options));
    if (created && bpf_map__reuse_fd(map, created.get()) == 0 && then) then();
  }));
}

int Loader::trim_types(std::initializer_list<const btf*> of_objects) {
  const std::unique_ptr<btf, void (*)(btf*)> trimmed(btf__new_empty(), btf__free);
  if (!trimmed) return errno;
  std::unordered_set<std::string_view> names;
  for (const btf* object : of_objects) {
    for (uint32_t id = 1; id < btf__type_cnt(object); id++) names.insert(root_name(object, id));
  }
  TypeCopier copier(kernel_.types(), trimmed.get());
  for (uint32_t id = 1, count = btf__type_cnt(kernel_.types()); id < count; id++) {
    const std::string_view name = root_name(kernel_.types(), id);
    if (!name.empty() && names.contains(name)) copier.copy(id);
  }
  creating_.clear();
  uint32_t size = 0;
  const void* bytes = btf__raw_data(trimmed.get(), &size);
  return bytes && write(types_file_.get(), bytes, size) == size ? 0 : errno;
}

int Loader::take(bpf_program& program, bpf_prog_load_opts& options) {
  const Section section = Section::of(program);
  const auto& [kind, place] = section;
  const bpf_prog_type type = kind == Section::perf    ? BPF_PROG_TYPE_TRACEPOINT
                             : kind == Section::event ? BPF_PROG_TYPE_PERF_EVENT
                                                      : BPF_PROG_TYPE_TRACING;
  const bool is_sweep = kind == Section::walk;
  std::vector<bpf_insn> code(bpf_program__insns(&program),
                             bpf_program__insns(&program) + bpf_program__insn_cnt(&program));
  link_functions(code, kernel_);

  bpf_prog_load_opts real = std::exchange(options, {.sz = sizeof options});
  // For tests: BPF_F_TEST_REG_INVARIANTS, of Linux 6.8, has the verifier check its own ranges.
  if (std::getenv("PFX_TRACE_STRICT_VERIFIER")) real.prog_flags |= 1U << 7;
  if (is_sweep) real.prog_flags |= BPF_F_SLEEPABLE;
  if (type == BPF_PROG_TYPE_TRACING) {
    real.expected_attach_type = is_sweep ? BPF_TRACE_ITER : BPF_TRACE_RAW_TP;
    real.attach_btf_id = is_sweep ? kernel_.iterator_id(place) : kernel_.tracepoint_id(place);
    if (real.attach_btf_id == 0) return -ESRCH;
  }
  const int copies = kind == Section::hook ? plan_->of(place).copies : 1;
  for (int copy = 0; copy < copies; copy++) {
    verifying_.push_back({section, std::async(std::launch::async, verify_and_load, type,
                                              bpf_program__name(&program), code, real)});
  }
  bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
  return bpf_program__set_insns(&program, return_zero, std::size(return_zero));
}

int Loader::load(trace_bpf& object, const HookPlan& plan, Programs& programs) {
  creating_.clear();
  plan_ = &plan;
  int error = -trace_bpf::load(&object);
  for (Verifying& program : verifying_) {
    const int result = program.descriptor.get();
    if (result < 0 && error == 0) error = -result;
    if (result >= 0) programs.add(program.section, UniqueFd(result));
  }
  return error;
}

int attach_copy(int program, uint64_t copy) {
  const struct {
    uint64_t name = 0;
    int32_t program;
    uint32_t padding = 0;
    uint64_t cookie;
  } attributes{.program = program, .cookie = copy};
  return static_cast<int>(
      syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attributes, sizeof attributes));
}

}  // namespace pfx
