// -k, --symbols and --annotate: where code is mapped, and the frames that stacks resolve to.
#include "pfx/runtimes/languages.hpp"
#include "pfx/sources/sources.hpp"
#include "pfx/symbols/resolver.hpp"

namespace pfx {
namespace {

// Each delays the trace. The others are looked at as it begins.
constexpr size_t most_prepared_processes = 256;

CaptureNeeds code_needs(const ReportConfig& config) {
  const CodeConfig& code = config.code;
  if (!code.any()) return {};
  return {.copies = for_every_call(
              {.memory = false, .stack_bytes = code.unwinds() ? code.stack_size : 0}),
          .signal_stacks = code.stacks,
          .stack_bytes = code.has_frames() ? code.stack_size : 0,
          .sources = {SourceId::stacks}};
}

template <bool CodeConfig::*flag>
uint64_t is_asked(const ReportConfig& config, const CaptureOptions& /*copies*/) {
  return config.code.*flag;
}

void add_resolver(Enricher& enricher, const StageTools& tools) {
  const CodeConfig& code = tools.config.code;
  const LanguageTools language_tools{
      tools.files, std::bind_front(&Probes::shared_map, &tools.probes), tools.config.blocked};
  auto& resolver = enricher.add_rewriter<Resolver>(
      code, code.has_frames() ? all_languages(language_tools) : Languages(), tools.files,
      tools.tracker);
  if (!code.has_frames()) return;
  std::vector<uint32_t> running = tools.running_targets();
  running.resize(std::min(running.size(), most_prepared_processes));
  for (const uint32_t pid : running) resolver.prepare(pid);
}

}  // namespace

Source stacks_source() {
  return {.kernel = {.id = SourceId::stacks,
                     .maps = {"runtime_table", "python_tables", "python_threads"},
                     .needs_full_object = true,
                     .set_up = [](const CaptureRequest&, const KernelFeatures&,
                                  pfx_settings& settings) { settings.stacks = true; }},
          .needs = code_needs,
          // To open the targets' programs and memory, whoever owns them.
          .capabilities = {"CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH"},
          .record_types = {PFX_RECORD_MAPPING, PFX_RECORD_FILE_START, PFX_RECORD_RUNTIME_DATA,
                           PFX_RECORD_FRAME, PFX_RECORD_LISTING},
          // Each comes after the options that imply it, for which it alone would be no remedy.
          .recordables = {{"source_lines", "-kk", "source lines", is_asked<&CodeConfig::source>},
                          {"symbols", "--symbols", "the names of addresses",
                           is_asked<&CodeConfig::symbols>},
                          {"listings", "--annotate", "the code of the call sites",
                           is_asked<&CodeConfig::annotate>},
                          {"stack_bytes", "-k", "stacks",
                           [](const ReportConfig&, const CaptureOptions& copies) -> uint64_t {
                             return copies.stack_bytes;
                           }},
                          {"registers", "-i", "instruction pointers",
                           [](const ReportConfig&, const CaptureOptions& copies) -> uint64_t {
                             return copies.registers || copies.stack_bytes != 0;
                           }}},
          .add_stages = add_resolver};
}

}  // namespace pfx
