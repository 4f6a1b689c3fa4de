#include "pfx/capture/probes.hpp"

#include <bpf/bpf.h>
#include <fmt/core.h>
#include <malloc.h>

#include <bit>
#include <future>
#include <map>
#include <thread>

#include "basic.skel.h"
#include "pfx/base/error.hpp"
#include "pfx/capture/budget.hpp"
#include "pfx/capture/clock.hpp"
#include "pfx/capture/resident_pages.hpp"
#include "pfx/capture/rules.hpp"
#include "pfx/capture/uring_probes.hpp"
#include "pfx/syscalls/abi.hpp"
#include "pfx/target/check.hpp"
#include "trace.skel.h"

namespace pfx {
namespace {

constexpr uint32_t max_summary_rows = 1U << 18;

bool is_debugging() { return std::getenv("PFX_TRACE_DEBUG") != nullptr; }

int print_if_debugging(libbpf_print_level level, const char* format, va_list arguments) {
  if (level == LIBBPF_DEBUG || !is_debugging()) return 0;
  return std::vfprintf(stderr, format, arguments);
}

// The kernel's BTF passes through large buffers. Reusing their pages spares start-up their faults.
struct HeapReuse {
  HeapReuse() {
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
  }
  ~HeapReuse() { malloc_trim(0); }
};

// One skeleton drives both objects.
static_assert(offsetof(trace_bpf::trace_bpf__bss, selection_is_live) ==
              offsetof(basic_bpf::basic_bpf__bss, selection_is_live));
static_assert(sizeof(trace_bpf::trace_bpf__rodata) == sizeof(basic_bpf::basic_bpf__rodata));

bool needs_extras(const CaptureRequest& request) {
  return request.needs.mappings || request.filter.tests || request.needs.off_cpu ||
         request.needs.copies_for_any().descriptors || request.scope.is_open_ended() ||
         request.needs.copies_for_any().process_ids || request.scope.naming_hierarchy != 0;
}

trace_bpf* open_object(const CaptureRequest& request, const KernelTypes& types) {
  const std::string types_path = types.path();
  const bpf_object_open_opts options{.sz = sizeof options, .btf_custom_path = types_path.c_str()};
  auto* const bpf = static_cast<trace_bpf*>(calloc(1, sizeof(trace_bpf)));
  int result = bpf ? trace_bpf__create_skeleton(bpf) : -ENOMEM;
  if (result == 0) {
    bpf_object_skeleton& skeleton = *bpf->skeleton;
    if (!needs_extras(request)) skeleton.data = basic_bpf::elf_bytes(&skeleton.data_sz);
    std::string object(static_cast<const char*>(skeleton.data), skeleton.data_sz);
    types.link_functions(object);
    skeleton.data = object.data();
    result = bpf_object__open_skeleton(&skeleton, &options);
  }
  if (result == 0) return bpf;
  trace_bpf::destroy(bpf);
  throw system_error("cannot open the embedded BPF object", -result);
}

void describe_trace(pfx_settings& settings, const CaptureRequest& request) {
  settings.slower_than_ns = request.filter.slower_than_ns;
  settings.call_limit = request.call_limit;
  settings.exact_times = request.needs.exact_times;
  settings.call_budget_ns = call_budget_ns(request.needs.copies_for_any());
  settings.stream = request.streams();
  settings.summarise = request.needs.summary_rows;
  settings.descriptors = request.needs.copies_for_any().descriptors;
  settings.process_ids = request.needs.copies_for_any().process_ids;
  settings.command_lines = request.needs.command_lines;
  settings.stacks = request.needs.mappings;
  settings.signals_with_stacks = request.needs.signal_stack_bytes ? request.filter.signals : 0;
  settings.signals = request.needs.signals && request.filter.signals != 0;
  settings.notes_stop_signals = request.scope.launched_pid != 0;
  settings.detach_on_exec = request.detach_on_exec;
  settings.filter_results = static_cast<bool>(request.filter.wants_result);
  for (int error = 0; request.filter.wants_result && error <= PFX_MAX_ERRNO; error++) {
    settings.wanted_results[error] = request.filter.wants_result(error);
  }
}

void describe_kernel(pfx_settings& settings, const KernelTypes& types) {
  settings.page_size = getpagesize();
  settings.type_ids = types.ids();
  // The variable lets tests take the path of older kernels.
  settings.reads_directly = types.can_read_directly() && !std::getenv("PFX_TRACE_NO_DIRECT_READS");
  settings.reads_page_cache = types.can_read_files();
  settings.finds_tasks = types.can_find_tasks();
}

// The kernel clears a large array as it creates it, which a second core can do while the first
// reads the kernel's types. If this fails, loading tries again and reports why.
void create_ahead(bpf_map* map) {
  const bpf_map_create_opts options{.sz = sizeof options, .map_flags = bpf_map__map_flags(map)};
  const UniqueFd created(bpf_map_create(bpf_map__type(map), bpf_map__name(map),
                                        bpf_map__key_size(map), bpf_map__value_size(map),
                                        bpf_map__max_entries(map), &options));
  if (created) bpf_map__reuse_fd(map, created.get());
}

Error load_error(int error_number) {
  if (const auto cause = diagnose_machine()) return Error{*cause};
  return system_error("cannot load the BPF programs", error_number,
                      "run with PFX_TRACE_DEBUG=1 for details");
}

Error attach_error(int error_number) {
  return system_error("cannot attach the BPF programs", error_number,
                      "run with PFX_TRACE_DEBUG=1 for details");
}

}  // namespace

Probes::Probes(const CaptureRequest& request)
    : bpf_(nullptr, trace_bpf::destroy), programs_(types_, hook_plan_, is_debugging()) {
  libbpf_set_print(print_if_debugging);
  const HeapReuse reuse;
  if (const int error = types_.load()) throw load_error(error);
  bpf_.reset(open_object(request, types_));
  size_maps(request);
  std::future<void> creating = std::async(std::launch::async, [this] {
    create_ahead(bpf_->maps.chunks);
    create_ahead(bpf_->maps.busy_threads);
  });
  Inquiry& inquiry = inquiry_.emplace(types_);
  if (const int error = types_.extract({bpf_object__btf(bpf_->obj), inquiry.wanted_types()}))
    throw load_error(error);
  describe_trace(bpf_->rodata->settings, request);
  describe_kernel(bpf_->rodata->settings, types_);
  if (request.filter.tests) bpf_->rodata->expression = request.filter.tests->table;
  bpf_->rodata->scope = kernel_scope(request.scope);
  bpf_->rodata->preempt_count = types_.preempt_count();
  bpf_->rodata->off_cpu_wanted = request.needs.off_cpu;
  if (request.needs.off_cpu && types_.preempt_count().offset == 0 && host_abi() == Abi::x86_64) {
    notify("--why cannot name wakers, because this kernel's BTF lacks its per-CPU variables");
  }
  if (const int error = inquiry.load()) throw load_error(error);

  creating.get();
  std::future<Rules> compiling = std::async(std::launch::async, compile_rules, std::cref(request));
  choose_hooks(request);
  hook_plan_.decide(*bpf_->obj, inquiry);
  bpf_->rodata->settings.hooks_are_preemptible = hook_plan_.is_preemptible();
  bpf_->rodata->settings.hooks_with_copies = hook_plan_.hooks_with_copies();
  if (const int result = trace_bpf::load(bpf_.get())) throw load_error(-result);
  if (const int error = programs_.finish_loading()) throw load_error(error);
  const Rules rules = compiling.get();
  std::memcpy(bpf_->bss->rules, rules.gates, sizeof rules.gates);
  bpf_->bss->status.signal_plan = rules.signal_plan;
  std::ranges::copy(rules.ops, bpf_->bss->ops);
  if (request.io_uring) set_up_uring_hooks(*bpf_->obj, rules.uring);
  if (request.needs.summary_rows) {
    summary_.emplace(SummaryRows::Kernel{.rows_map = bpf_map__fd(bpf_->maps.summary_rows),
                                         .listed_rows_map = bpf_map__fd(bpf_->maps.listed_rows),
                                         .listing_program = bpf_program__fd(bpf_->progs.list_rows),
                                         .listing = &bpf_->bss->row_listing,
                                         .busy_rows = bpf_->bss->busy_rows});
  }
}

void Probes::choose_hooks(const CaptureRequest& request) {
  const pfx_settings& settings = bpf_->rodata->settings;
  // The tracepoint came with Linux 6.10.
  bpf_program__set_autoload(bpf_->progs.on_prepare_exec,
                            request.streams() && types_.tracepoint_id("sched_prepare_exec") != 0);
  bpf_program__set_autoload(bpf_->progs.on_signal_sent,
                            settings.signals || settings.notes_stop_signals);
  bpf_program__set_autoload(bpf_->progs.on_signal_delivered, settings.signals);
  bpf_program__set_autoload(bpf_->progs.list_rows, settings.summarise);
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, bpf_->obj) {
    if (std::string_view(bpf_program__name(program)).starts_with("why_"))
      bpf_program__set_autoload(program, request.needs.off_cpu);
  }
  choose_uring_hooks(*bpf_->obj, request.io_uring);
}

TransportMaps Probes::transport_maps() const {
  return {pool_shape_, &bpf_->bss->pool, bpf_map__fd(bpf_->maps.chunks),
          bpf_map__fd(bpf_->maps.free_chunks), bpf_map__fd(bpf_->maps.doorbell)};
}

void Probes::size_maps(const CaptureRequest& request) {
  const int cpus = libbpf_num_possible_cpus();
  if (cpus <= 0)
    throw system_error("cannot count the CPUs in /sys/devices/system/cpu/possible", -cpus,
                       "mount /sys");
  pool_shape_ = bpf_->rodata->settings.pool = shape_pool(request.tuning, cpus);
  bpf_map__set_max_entries(bpf_->maps.chunks, pool_shape_.chunks);
  bpf_map__set_max_entries(bpf_->maps.free_chunks, pool_shape_.chunks);
  bpf_map__set_max_entries(bpf_->maps.doorbell, getpagesize());

  bpf_map__set_max_entries(bpf_->maps.summary_rows,
                           request.needs.summary_rows ? max_summary_rows : 1);
  bpf_map__set_autocreate(bpf_->maps.listed_rows, request.needs.summary_rows);
}

void Probes::attach(const Scope& scope) {
  if (const int error = programs_.attach()) throw attach_error(error);
  inquiry_.reset();
  skipped_.emplace(programs_.first_programs(), bpf_->bss->status);
  if (scope.is_open_ended()) {
    std::vector<uint32_t> excluded = scope.find_exclusions();
    excluded.push_back(getpid());
    exclude(excluded);
    follow(scope.followed);
    std::atomic_ref(bpf_->bss->selection_is_live) = true;
  } else {
    target_walks_.emplace(programs_.sweep_program(), bpf_->bss->listed_targets);
  }
  mark_targets(scope);
}

TargetMarker Probes::marker() {
  return {bpf_->bss->marking, [this] { sweep(PFX_SWEEP_MARK_TARGETS); }};
}

void Probes::exclude(const std::vector<uint32_t>& pids) {
  marker().mark(pids, PFX_TARGET_EXCLUDED);
}

void Probes::follow(const std::vector<Cgroup>& groups) {
  store_followed(bpf_->bss->followed_groups, groups);
}

void Probes::mark_targets(const Scope& scope) {
  TargetMarker targets = marker();
  scope.mark_running(targets);
  if (scope.launched_pid &&
      !targets.mark({&scope.launched_pid, 1}, PFX_TARGET_PROCESS | PFX_TARGET_LAUNCHED).empty()) {
    throw Error("the command was killed before it could start; run it again");
  }
  bpf_->bss->status.follows_since_ns = KernelClock().now_ns();
  sweep(PFX_SWEEP_ATTACH);
}

void Probes::silence_hooks() {
  std::atomic_ref(bpf_->bss->status.has_ended) = true;
  skipped_in_all_ = skipped_->total();
}

// It goes on once it has begun, since a task whose exit hook was skipped takes time to end.
void Probes::heal() {
  if (!needs_healing_) needs_healing_ = skipped_->has_fork_exec_or_exit();
  if (needs_healing_) sweep(PFX_SWEEP_HEAL);
}

void Probes::detach() {
  detached_ = true;
  programs_.detach_hooks();
}

void Probes::report_blocked_calls(uint64_t began_before_ns, bool is_repeated) {
  // By the system's clock, since ThreadSanitizer does not know the call that waits by another.
  const std::unique_lock lock(sweeping_,
                              std::chrono::system_clock::now() + std::chrono::seconds(1));
  if (!lock) return;
  bpf_->bss->status.sweep_before_ns = began_before_ns;
  sweep_resident_pages(bpf_->bss->regions, bpf_->bss->status,
                       [&] { walk_tasks(PFX_SWEEP_BLOCKED, is_repeated); });
}

void Probes::sweep(pfx_sweep_mode mode) {
  const std::lock_guard lock(sweeping_);
  walk_tasks(mode);
}

void Probes::walk_tasks(pfx_sweep_mode mode, bool only_targets) {
  if (detached_) return;
  bpf_->bss->status.sweep_mode = mode;
  if (only_targets && target_walks_ && target_walks_->walk(status().live_targets)) return;
  walk_tasks_of(programs_.sweep_link());
}

void Probes::collect_summary(std::vector<std::byte>& records, bool only_orphaned) {
  if (summary_) summary_->collect(records, only_orphaned, needs_healing_);
}

void Probes::set_coarse_time(uint64_t now_ns) {
  std::atomic_ref(bpf_->bss->status.coarse_ns).store(now_ns, std::memory_order_relaxed);
}

pfx_status Probes::status() const {
  const auto read = [](__u64& counter) { return std::atomic_ref(counter).load(); };
  pfx_status& live = bpf_->bss->status;
  return {.lost_calls = read(live.lost_calls),
          .lost_events = read(live.lost_events),
          .unsummarised_calls = read(live.unsummarised_calls),
          .orphaned_rows = read(live.orphaned_rows),
          .hidden_threads = read(live.hidden_threads),
          .passed_calls = read(live.passed_calls),
          .live_targets = read(live.live_targets),
          .saw_io_uring = read(live.saw_io_uring)};
}

std::span<pfx_signalled> Probes::stop_signals() const { return bpf_->bss->stop_signals; }

}  // namespace pfx
