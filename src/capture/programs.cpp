#include "pfx/capture/programs.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/syscall.h>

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

int verify_and_load(bpf_prog_type type, const char* name, const std::vector<bpf_insn>& code,
                    bpf_prog_load_opts options, bool prints_log) {
  // libbpf fills it only if the load fails.
  std::vector<char> log(prints_log ? BPF_LOG_BUF_SIZE : 0);
  options.log_buf = prints_log ? log.data() : nullptr;
  options.log_size = log.size();
  const int result = bpf_prog_load(type, name, "Dual MIT/GPL", code.data(), code.size(), &options);
  if (result < 0 && prints_log) std::fprintf(stderr, "%s was refused:\n%s\n", name, log.data());
  return result;
}

// The copy's number becomes the link's cookie, which libbpf 1.1 cannot give to this kind of link.
int link_copy(int program, uint64_t copy) {
  const struct {
    uint64_t name = 0;
    int32_t program;
    uint32_t padding = 0;
    uint64_t cookie;
  } attributes{.program = program, .cookie = copy};
  return static_cast<int>(
      syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attributes, sizeof attributes));
}

}  // namespace

Programs::Programs(const KernelTypes& types, const HookPlan& plan, bool prints_log)
    : types_(types), plan_(plan), prints_log_(prints_log) {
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
  const bpf_insn* const code = bpf_program__insns(&program);
  bpf_prog_load_opts real = options;
  // For tests: BPF_F_TEST_REG_INVARIANTS, of Linux 6.8, has the verifier check its own ranges.
  if (std::getenv("PFX_TRACE_STRICT_VERIFIER")) real.prog_flags |= 1U << 7;
  const auto start_loading = [&](bpf_prog_type type) {
    return Program{
        std::async(std::launch::async, verify_and_load, type, bpf_program__name(&program),
                   std::vector(code, code + bpf_program__insn_cnt(&program)), real, prints_log_)};
  };

  if (section.starts_with("perf/")) {
    std::vector<Program>& programs = hooks_[place];
    programs.insert(programs.begin(), start_loading(BPF_PROG_TYPE_TRACEPOINT));
  } else if (section.starts_with("hook/")) {
    real.expected_attach_type = BPF_TRACE_RAW_TP;
    real.attach_btf_id = types_.tracepoint_id(place);
    if (real.attach_btf_id == 0) return -ESRCH;
    for (int copy = 0; copy < plan_.of(place).copies; copy++)
      hooks_[place].push_back(start_loading(BPF_PROG_TYPE_TRACING));
  } else {
    real.expected_attach_type = BPF_TRACE_ITER;
    real.prog_flags |= BPF_F_SLEEPABLE;
    real.attach_btf_id = types_.iterator_id(place);
    if (real.attach_btf_id == 0) return -ESRCH;
    sweep_ = start_loading(BPF_PROG_TYPE_TRACING);
  }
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
  for (auto& [tracepoint, programs] : hooks_) std::ranges::for_each(programs, finish);
  finish(sweep_);
  return error;
}

int Programs::attach() {
  for (auto& [tracepoint, programs] : hooks_) {
    const int perf_event = plan_.of(tracepoint).perf_event;
    for (size_t copy = 0; copy < programs.size(); copy++) {
      const int program = programs[copy].loaded.get();
      programs[copy].link =
          UniqueFd(copy == 0 && perf_event >= 0
                       ? bpf_link_create(program, perf_event, BPF_PERF_EVENT, nullptr)
                       : link_copy(program, copy));
      if (!programs[copy].link) return errno;
    }
  }
  sweep_.link = UniqueFd(bpf_link_create(sweep_.loaded.get(), 0, BPF_TRACE_ITER, nullptr));
  return sweep_.link ? 0 : errno;
}

// Detaching a perf-style program, or one of several, waits for a grace period. At once, they share
// it.
void Programs::detach_hooks() {
  const auto launch = plan_.is_preemptible() ? std::launch::async : std::launch::deferred;
  std::vector<std::future<void>> detaching;
  for (auto& [tracepoint, programs] : hooks_) {
    detaching.push_back(std::async(launch, [&own = programs] {
      for (Program& program : own) program.link.reset();
    }));
  }
  for (std::future<void>& each : detaching) each.get();
}

std::map<pfx_hook, int> Programs::first_programs() const {
  std::map<pfx_hook, int> first;
  for (const auto& [tracepoint, programs] : hooks_) {
    if (const auto hook = plan_.of(tracepoint).hook) first[*hook] = programs.front().loaded.get();
  }
  return first;
}

}  // namespace pfx
