// A call over made-up memory, captured by running its real plans in user space.
#pragma once

#include <string>
#include <vector>

#include "pfx/decode/decoder.hpp"
#include "pfx/decode/text_sink.hpp"
#include "pfx/plan/compiler.hpp"

namespace pfx::testing {

class EmptyContext final : public TraceContext {
 public:
  const Thread* find_thread(uint32_t) const override { return nullptr; }
  const Thread* find_thread_seen_by(const Thread&, uint32_t) const override { return nullptr; }
};

class SimulatedCall {
 public:
  static constexpr uint64_t memory_start = 0x10000;

  SimulatedCall(Abi abi, const Syscall& syscall);
  SimulatedCall(Abi abi, std::string_view name, std::array<uint64_t, 6> args = {},
                int64_t result = 0);

  // Each returns the address of what it added to the memory of both phases.
  uint64_t add(Bytes bytes);
  uint64_t add_string(std::string_view text);
  template <typename T>
  uint64_t add_value(const T& value) {
    return add(bytes_of(value));
  }

  // Returns how many operations ran.
  size_t capture(const CaptureOptions& options);
  size_t capture(std::span<const pfx_op> table, PlanStarts starts);
  // As if all memory had been copied in both phases.
  void capture_everything();

  // "name(arguments) = result" of what was captured.
  std::string line(const Decoder& decoder, const DecodeOptions& options = {},
                   Annotator* annotator = nullptr) const;
  // Captures and decodes.
  std::string trace(DecodeOptions options = {}, CallStyle style = {});

  const Syscall& syscall;
  Call call;
  std::vector<std::byte> entry_memory;
  std::vector<std::byte> exit_memory;
  ItemBuffer items;
  uint32_t netlink = 0;  // what the first argument is: 1 + its protocol, if a netlink socket

 private:
  size_t run(std::span<const pfx_op> table, size_t start, Phase phase);
  void store(pfx_item_kind kind, Phase phase, uint64_t address, Bytes bytes);
  void store_registers();
  void store_netlink(Phase phase);

  std::array<uint64_t, PFX_REGISTERS> registers_{};
};

}  // namespace pfx::testing
