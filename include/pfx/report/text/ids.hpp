#pragma once

#include "pfx/report/text/extension.hpp"

namespace pfx {

// Appends "<name>".
void append_thread_name(TextBuffer& out, const Thread& thread);

// -Y and --pidns-translation. Only traced threads are known; other ids are left bare.
class IdAnnotator final : public TextExtension {
 public:
  IdAnnotator(bool names, bool translates) : names_(names), translates_(translates) {}

  void set_thread(const Thread& thread, const TraceContext& context) override;
  void after_process_id(int32_t id, IdKind kind, TextBuffer& out) override;

 private:
  bool names_;
  bool translates_;
  const Thread* viewer_ = nullptr;
  const TraceContext* context_ = nullptr;
};

}  // namespace pfx
