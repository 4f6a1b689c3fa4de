#pragma once

#include "pfx/decode/value_sink.hpp"

namespace pfx {

// Discards everything. A sink that wants only a few kinds of value derives from it.
class NullSink : public ValueSink {
 public:
  void argument(unsigned, std::string_view, Label) override {}
  void begin(Compound, std::string_view) override {}
  void item(std::string_view, Label) override {}
  void end(Compound) override {}
  void omitted() override {}
  void changed() override {}
  void comment(std::string_view) override {}
  void integer(uint64_t, Radix) override {}
  void constant(const Constant&) override {}
  void flags(const Flags&) override {}
  void address(uint64_t) override {}
  void string(Bytes, bool, StringStyle) override {}
  void descriptor(const Descriptor&) override {}
  void process_id(int32_t, IdKind) override {}
  void failure(int) override {}
  void no_result() override {}
};

}  // namespace pfx
