#include "pfx/capture/uring_probes.hpp"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include <cerrno>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <string_view>

#include "pfx/base/error.hpp"

namespace pfx {
namespace {

// That of every program and map in bpf/uring*.h.
constexpr std::string_view prefix = "uring_";

// 0 if the kernel has no such tracepoint.
int arguments_of(const btf& kernel, const std::string& tracepoint) {
  const int id =
      btf__find_by_name_kind(&kernel, ("btf_trace_" + tracepoint).c_str(), BTF_KIND_TYPEDEF);
  if (id < 0) return 0;
  const btf_type* pointer = btf__type_by_id(&kernel, btf__type_by_id(&kernel, id)->type);
  return btf_vlen(btf__type_by_id(&kernel, pointer->type)) - 1;
}

std::set<std::string_view> hooks_of_this_kernel() {
  const std::unique_ptr<btf, void (*)(btf*)> kernel(btf__load_vmlinux_btf(), btf__free);
  const int completion_arguments = kernel ? arguments_of(*kernel, "io_uring_complete") : 0;
  if (completion_arguments == 0) {
    throw Error("--io-uring needs a kernel with io_uring (CONFIG_IO_URING); leave the option out");
  }
  return {completion_arguments == 3 ? "uring_complete" : "uring_complete_fields",
          arguments_of(*kernel, "io_uring_submit_req") != 0 ? "uring_submit" : "uring_submit_entry",
          "uring_overflow", "uring_refusal"};
}

}  // namespace

void choose_uring_hooks(bpf_object& object, bool wanted) {
  const std::set<std::string_view> hooks =
      wanted ? hooks_of_this_kernel() : std::set<std::string_view>{};
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, &object) {
    const std::string_view name = bpf_program__name(program);
    if (name.starts_with(prefix)) bpf_program__set_autoload(program, hooks.contains(name));
  }
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, &object) {
    if (std::string_view(bpf_map__name(map)).starts_with(prefix)) {
      bpf_map__set_autocreate(map, wanted);
    }
  }
}

void set_up_uring_hooks(bpf_object& object, pfx_uring_setup setup) {
  setup.secret = std::random_device{}() | 1U;
  const __u32 first = 0;
  const int map = bpf_object__find_map_fd_by_name(&object, "uring_setup");
  if (bpf_map_update_elem(map, &first, &setup, BPF_ANY) != 0) {
    throw system_error("cannot set up the io_uring hooks", errno);
  }
}

}  // namespace pfx
