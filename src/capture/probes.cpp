#include "pfx/capture/probes.hpp"

#include <bpf/bpf.h>

#include <future>
#include <thread>

#include "pfx/base/error.hpp"
#include "pfx/capture/clock.hpp"
#include "pfx/capture/loader.hpp"
#include "pfx/capture/resident_pages.hpp"
#include "pfx/capture/rules.hpp"
#include "pfx/target/check.hpp"
#include "trace.skel.h"

namespace pfx {
namespace {

constexpr uint32_t max_summary_rows = 1U << 18;

int print_if_debugging(libbpf_print_level level, const char* format, va_list arguments) {
  if (level == LIBBPF_DEBUG || !is_debugging()) return 0;
  return std::vfprintf(stderr, format, arguments);
}

bool needs_full_object(const CaptureRequest& request) {
  const auto asks = [&](const KernelSource* source) {
    return source->needs_full_object && request.needs.has(source->id);
  };
  const CaptureOptions copies = request.needs.copies_for_any();
  const bool exits_suffice = request.streams() && !request.needs.needs_entries();
  return std::ranges::any_of(request.sources, asks) || request.filter.tests || exits_suffice ||
         copies.descriptors || copies.process_ids || request.scope.is_open_ended() ||
         request.scope.naming_hierarchy != 0;
}

void describe_kernel(pfx_settings& settings, const KernelFeatures& kernel) {
  settings.page_size = getpagesize();
  settings.type_ids = kernel.type_ids();
  // The variable lets tests take the path of older kernels.
  settings.reads_directly =
      kernel.function_id(PFX_FUNCTION_rdonly_cast) && !std::getenv("PFX_TRACE_NO_DIRECT_READS");
  settings.reads_page_cache = kernel.function_id(PFX_FUNCTION_dynptr_from_file) != 0;
  settings.finds_tasks = kernel.function_id(PFX_FUNCTION_task_from_pid) != 0;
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

Probes::Probes(const CaptureRequest& request) : bpf_(nullptr, trace_bpf::destroy) {
  libbpf_set_print(print_if_debugging);
  const HeapReuse reuse;
  KernelFeatures kernel;
  Loader loader(kernel);
  bpf_.reset(loader.open(needs_full_object(request)));
  size_maps(request);
  loader.create_ahead(bpf_->maps.chunks, [this] { map_chunks(); });
  loader.create_ahead(bpf_->maps.busy_threads);
  if (const int error = kernel.read()) throw load_error(error);
  kernel_features_ = kernel.describe();
  Inquiry& inquiry = inquiry_.emplace(kernel, loader.types_path());
  if (const int error = loader.trim_types({bpf_object__btf(bpf_->obj), inquiry.wanted_types()}))
    throw load_error(error);

  pfx_settings& settings = bpf_->rodata->settings;
  describe_kernel(settings, kernel);
  const std::vector<Hook> hooks = set_up_sources(request, kernel);
  if (request.filter.tests) bpf_->rodata->expression = request.filter.tests->table;
  bpf_->rodata->scope = kernel_scope(request.scope, kernel);
  bpf_->rodata->preempt_count = kernel.preempt_count();
  bpf_program__set_autoload(bpf_->progs.list_rows, request.needs.summary_rows);
  bpf_program__set_autoload(bpf_->progs.uring_find_silent_ends, settings.io_uring);

  if (const int error = inquiry.load()) throw load_error(error);
  std::future<Rules> compiling = std::async(std::launch::async, compile_rules, std::cref(request));
  hook_plan_.decide(*bpf_->obj, hooks, inquiry);
  settings.hooks_are_preemptible = hook_plan_.is_preemptible();
  settings.hooks_with_copies = hook_plan_.hooks_with_copies();
  if (const int error = loader.load(*bpf_, hook_plan_, programs_)) throw load_error(error);
  if (!chunks_) map_chunks();

  const Rules rules = compiling.get();
  std::memcpy(bpf_->bss->rules, rules.gates, sizeof rules.gates);
  bpf_->bss->status.stack_plan = rules.stack_plan;
  if (settings.accounts_time)
    std::memcpy(bpf_->bss->span_plans, rules.span_plans, sizeof rules.span_plans);
  std::ranges::copy(rules.ops, bpf_->bss->ops);
  bpf_->bss->uring_setup = rules.uring;
  if (request.needs.summary_rows) {
    summary_.emplace(SummaryRows::Kernel{.rows_map = bpf_map__fd(bpf_->maps.summary_rows),
                                         .listed_rows_map = bpf_map__fd(bpf_->maps.listed_rows),
                                         .listing_program = bpf_program__fd(bpf_->progs.list_rows),
                                         .listing = &bpf_->bss->row_listing,
                                         .busy_rows = bpf_->bss->busy_rows});
  }
}

// Returns the hooks to attach.
std::vector<Hook> Probes::set_up_sources(const CaptureRequest& request,
                                         const KernelFeatures& kernel) {
  std::vector<Hook> hooks;
  for (const KernelSource* source : request.sources) {
    const bool is_on = request.needs.has(source->id);
    for (const char* name : source->maps)
      bpf_map__set_autocreate(bpf_object__find_map_by_name(bpf_->obj, name), is_on);
    if (!is_on) continue;
    if (source->set_up) source->set_up(request, kernel, bpf_->rodata->settings);
    for (const Hook& hook : source->hooks) {
      if (!hook.applies || hook.applies(request, kernel)) hooks.push_back(hook);
    }
  }
  return hooks;
}

void Probes::map_chunks() {
  chunks_ = std::make_unique<SharedMapping>(bpf_map__fd(bpf_->maps.chunks),
                                            pool_shape_.chunks * sizeof(pfx_chunk));
}

std::span<std::byte> Probes::shared_map(const char* name) {
  const bpf_map* const map = bpf_object__find_map_by_name(bpf_->obj, name);
  const size_t size = size_t{bpf_map__value_size(map)} * bpf_map__max_entries(map);
  return {shared_maps_.emplace_back(bpf_map__fd(map), size).as<std::byte>(), size};
}

TransportMaps Probes::transport_maps() const {
  return {pool_shape_, &bpf_->bss->pool, chunks_->as<pfx_chunk>(),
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
  bpf_->bss->status.ended_ns = KernelClock().now_ns();
  std::atomic_ref(bpf_->bss->status.has_ended) = true;
  skipped_in_all_ = skipped_->total();
}

// It goes on once it has begun, since a task whose exit hook was skipped takes time to end.
void Probes::heal() {
  if (!needs_healing_) needs_healing_ = skipped_->has_fork_exec_or_exit();
  if (needs_healing_) sweep(PFX_SWEEP_HEAL);
}

void Probes::report_silent_ends() {
  if (std::atomic_ref(bpf_->bss->status.awaited_operations).load() == 0) return;
  bpf_test_run_opts options{.sz = sizeof options};
  bpf_prog_test_run_opts(bpf_program__fd(bpf_->progs.uring_find_silent_ends), &options);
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

void Probes::report_running_threads() {
  using namespace std::chrono_literals;
  // A throttled cgroup runs again within its period, which is at most 1 s.
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  const std::unique_lock lock(sweeping_, std::chrono::system_clock::now() + 1s);
  pfx_status& live = bpf_->bss->status;
  if (!lock || live.owed_samples == 0) return;
  SoftwareEvents clock;
  const int error = clock.try_to_add(SoftwareEvents::quick_clock, programs_.sampling_program());
  live.sampling_began_ns = KernelClock().now_ns();
  live.sampling_error = error != 0 ? error : clock.start();
  for (auto pause = 2ms; live.owed_samples != 0 && !live.sampling_ends;
       pause = std::min(pause * 3 / 2, 32ms)) {
    if (live.sampling_error == 0) std::this_thread::sleep_for(pause);
    live.sampling_ends = live.sampling_error != 0 || std::chrono::steady_clock::now() > deadline;
    sweep_resident_pages(bpf_->bss->regions, live, [&] {
      live.owed_samples = 0;
      walk_tasks(PFX_SWEEP_RUNNING);
    });
  }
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

bool Probes::sees_only_exits() const { return bpf_->rodata->settings.only_exits; }

std::span<pfx_signalled> Probes::stop_signals() const { return bpf_->bss->stop_signals; }

}  // namespace pfx
