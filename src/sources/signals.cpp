// Signals, for the reports that show them.
#include "pfx/sources/sources.hpp"

namespace pfx {

Source signals_source() {
  const auto set_up = [](const CaptureRequest& request, const KernelFeatures&,
                         pfx_settings& settings) {
    settings.signals = true;
    settings.signals_with_stacks = request.needs.signal_stacks ? request.filter.signals : 0;
  };
  return {
      .kernel = {.id = SourceId::signals,
                 .hooks = {{"on_signal_sent", HookKind::signal, PFX_HOOK_SIGNAL_SENT},
                           {"on_signal_delivered", HookKind::signal, PFX_HOOK_SIGNAL_DELIVERED}},
                 .set_up = set_up},
      .record_types = {PFX_RECORD_SIGNAL}};
}

}  // namespace pfx
