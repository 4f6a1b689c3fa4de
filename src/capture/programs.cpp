#include "pfx/capture/programs.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <string>
#include <utility>

#include "pfx/base/error.hpp"

namespace pfx {
namespace {

// What libbpf loads in place of each program.
constexpr std::array<bpf_insn, 2> return_zero{
    {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};

int verify_and_load(const char* name, const std::vector<bpf_insn>& code, bpf_prog_load_opts options,
                    bool prints_log) {
  // libbpf fills it only if the load fails.
  std::vector<char> log(prints_log ? BPF_LOG_BUF_SIZE : 0);
  options.log_buf = prints_log ? log.data() : nullptr;
  options.log_size = log.size();
  const int result = bpf_prog_load(BPF_PROG_TYPE_TRACING, name, "Dual MIT/GPL", code.data(),
                                   code.size(), &options);
  if (result < 0 && prints_log) std::fprintf(stderr, "%s was refused:\n%s\n", name, log.data());
  return result;
}

}  // namespace

Programs::Programs(const KernelTypes& types, bool prints_log)
    : types_(types), prints_log_(prints_log) {
  const auto take_program = [](bpf_program* program, bpf_prog_load_opts* options, long self) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<Programs*>(self)->take(*program, *options);
  };
  const libbpf_prog_handler_opts options{.sz = sizeof options,
                                         .cookie = reinterpret_cast<long>(this),
                                         .prog_prepare_load_fn = take_program};
  // For every section whose name libbpf does not know.
  handler_ = libbpf_register_prog_handler(nullptr, BPF_PROG_TYPE_SOCKET_FILTER, {}, &options);
  if (handler_ < 0) throw system_error("cannot prepare to load the BPF programs", -handler_);
}

Programs::~Programs() { finish_loading(); }

int Programs::take(bpf_program& program, bpf_prog_load_opts& options) {
  const std::string section = bpf_program__section_name(&program);
  const std::string place = section.substr(section.find('/') + 1);
  const bool is_sweep = section.starts_with("walk/");
  bpf_prog_load_opts real = options;
  real.expected_attach_type = is_sweep ? BPF_TRACE_ITER : BPF_TRACE_RAW_TP;
  real.prog_flags = is_sweep ? BPF_F_SLEEPABLE : 0;
  real.attach_btf_id = is_sweep ? types_.iterator_id(place) : types_.tracepoint_id(place);
  if (real.attach_btf_id == 0) return -ESRCH;

  const bpf_insn* const code = bpf_program__insns(&program);
  (is_sweep ? sweep_ : hooks_.emplace_back()).loading =
      std::async(std::launch::async, verify_and_load, bpf_program__name(&program),
                 std::vector(code, code + bpf_program__insn_cnt(&program)), real, prints_log_);
  options = {.sz = sizeof options};
  auto stand_in = return_zero;
  return bpf_program__set_insns(&program, stand_in.data(), stand_in.size());
}

int Programs::finish_loading() {
  if (handler_ >= 0) libbpf_unregister_prog_handler(std::exchange(handler_, -1));
  int error = 0;
  const auto finish = [&](Program& program) {
    if (!program.loading.valid()) return;
    const int result = program.loading.get();
    if (result >= 0) program.loaded = UniqueFd(result);
    if (result < 0 && error == 0) error = -result;
  };
  std::ranges::for_each(hooks_, finish);
  finish(sweep_);
  return error;
}

int Programs::attach() {
  for (Program& hook : hooks_) {
    const int link = bpf_raw_tracepoint_open(nullptr, hook.loaded.get());
    if (link < 0) return -link;
    hook.link = UniqueFd(link);
  }
  const int link = bpf_link_create(sweep_.loaded.get(), 0, BPF_TRACE_ITER, nullptr);
  if (link < 0) return -link;
  sweep_.link = UniqueFd(link);
  return 0;
}

void Programs::detach_hooks() {
  for (Program& hook : hooks_) hook.link = UniqueFd();
}

bool Programs::skipped_hooks() const {
  return std::ranges::any_of(hooks_, [](const Program& hook) {
    bpf_prog_info info{};
    __u32 size = sizeof info;
    return bpf_obj_get_info_by_fd(hook.loaded.get(), &info, &size) == 0 &&
           info.recursion_misses != 0;
  });
}

}  // namespace pfx
