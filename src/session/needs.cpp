#include "pfx/session/needs.hpp"

#include "pfx/report/summary_files.hpp"

namespace pfx {
namespace {

// Now, or later from a recording.
bool shows_calls(const Config& config) {
  return !config.summary.hides_calls() || !config.format.record.empty();
}

bool needs_exact_times(const Config& config) {
  const TextConfig& text = config.text;
  const bool is_plain_text = config.format.format == Format::text && config.format.record.empty() &&
                             !config.summary.prints_summary() && !config.summary.top;
  return !is_plain_text || text.time_format != TimeFormat::none || text.relative_precision ||
         text.duration_precision || config.filter.slower_than_ns != 0 || config.code.annotate;
}

bool filters_results(const FilterConfig& filter) {
  return filter.statuses != Statuses{} || filter.slower_than_ns != 0;
}

bool keeps_its_stack(const Syscall* syscall) {
  return !syscall ||
         !(syscall->has(SyscallTrait::execs) || syscall->has(SyscallTrait::never_returns) ||
           syscall->name().ends_with("sigreturn"));
}

}  // namespace

CaptureOptions options_for_every_call(const Config& config) {
  const bool by_file = config.summary.needs_descriptors();
  return {
      .memory = shows_calls(config) &&
                (config.format.format != Format::folded || !config.format.record.empty()),
      .string_limit = config.decode.string_limit,
      .descriptors = config.text.descriptors.any() || config.filter.reads_arguments() || by_file,
      .paths = !config.filter.paths.empty() || by_file,
      .registers = config.text.instruction_pointer,
      .stack_bytes = config.code.unwinds() ? config.code.stack_size : 0,
      .dump_reads = !config.text.dump_reads.is_nothing(),
      .dump_writes = !config.text.dump_writes.is_nothing()};
}

CaptureRequest capture_needs(const Config& config) {
  const FilterConfig& filter = config.filter;
  CaptureRequest request;
  request.select = [&config, common = options_for_every_call(config)](
                       Abi abi, uint32_t number,
                       const Syscall* syscall) -> std::optional<CaptureOptions> {
    if (!config.filter.syscalls.contains(abi, number, syscall ? syscall->subcall : 0))
      return std::nullopt;
    CaptureOptions options = common;
    options.stack_at_exit = filters_results(config.filter) && keeps_its_stack(syscall);
    if (syscall && config.decode.style_of) options.style = config.decode.style_of(abi, *syscall);
    if (syscall && config.summary.by == SummaryBy::file && moves_many_messages(*syscall)) {
      options.memory = true;
      options.string_limit = std::max(options.string_limit, max_messages);
    }
    return options;
  };
  if (filter.statuses != Statuses{}) {
    request.wants_result = [&filter](int error) {
      return error == 0 ? filter.statuses.successful
                        : filter.statuses.failed && filter.errors.contains(error);
    };
  }
  request.slower_than_ns = filter.slower_than_ns;

  request.stream = shows_calls(config) || config.summary.needs_stream();
  request.summarise = config.summary.needs_kernel_rows();
  request.descriptors = options_for_every_call(config).descriptors;
  request.exact_times = needs_exact_times(config);
  request.stacks = config.code.any();
  request.signals = shows_calls(config) && !filter.signals.is_nothing();
  request.signal_stack_bytes = config.code.stack_size;
  for (int number = 1; config.code.stacks && number <= last_signal; number++) {
    if (filter.signals.contains(number)) request.signals_with_stacks |= uint64_t{1} << (number - 1);
  }
  request.report_blocked =
      shows_calls(config) || config.summary.top || config.summary.interval_ns != 0;
  request.detach_on_exec = config.target.detach_on_exec;
  // Under a filter on arguments, only user space knows which calls count.
  request.call_limit = filter.reads_arguments() ? 0 : config.stop.syscall_limit;

  request.buffer_bytes = config.tuning.buffer_bytes;
  request.spool_bytes = config.tuning.spool_bytes;
  request.rings = config.tuning.rings;
  return request;
}

}  // namespace pfx
