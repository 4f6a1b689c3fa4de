#include "pfx/records/fibers.hpp"

#include "pfx/base/byte_cursor.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {
namespace {

// Keeps a record far below the size of a recording's block, and of a flight recorder's window.
constexpr size_t max_fibers_in_record = 2048;

bool is_lower_case_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= 'a' && c <= 'z'; });
}

}  // namespace

void append_fibers(std::vector<std::byte>& stream, const pfx_header& header,
                   const FiberTraits& traits, std::span<const pfx_fiber> fibers) {
  pfx_fibers wire{.header = header,
                  .created_by = traits.created_by.empty()
                                    ? PFX_NO_FRAME
                                    : load<uint32_t>(std::as_bytes(std::span(traits.created_by))),
                  .frames = static_cast<__u32>(traits.stack.size() / sizeof(uint32_t))};
  wire.header.flags = traits.is_runtimes_own ? PFX_FIBERS_RUNTIMES_OWN : 0;
  for (; !fibers.empty(); fibers = fibers.subspan(wire.fibers)) {
    wire.fibers = static_cast<__u32>(std::min(fibers.size(), max_fibers_in_record));
    std::string tail = traits.stack;
    tail += as_text(std::as_bytes(fibers.first(wire.fibers)));
    tail += traits.kind + '\0' + traits.wait_reason + '\0';
    append_record(stream, PFX_RECORD_FIBERS, wire, std::as_bytes(std::span(tail)));
  }
}

void append_unlisted_fibers(std::vector<std::byte>& stream, const pfx_header& header,
                            uint64_t count) {
  append_record(stream, PFX_RECORD_FIBERS,
                pfx_fibers{.header = header, .unlisted = count, .created_by = PFX_NO_FRAME});
}

FibersRecord read_fibers(Bytes record) {
  ByteCursor fields(record);
  const auto wire = fields.take<pfx_fibers>();
  FibersRecord found{.unlisted = wire.unlisted};
  FiberTraits& traits = found.traits;
  traits.is_runtimes_own = wire.header.flags & PFX_FIBERS_RUNTIMES_OWN;
  if (wire.created_by != PFX_NO_FRAME) traits.created_by = as_text(bytes_of(wire.created_by));
  traits.stack = as_text(fields.take_bytes(wire.frames * sizeof(uint32_t)));
  while (found.fibers.size() < wire.fibers && !fields.empty()) {
    found.fibers.push_back(fields.take<pfx_fiber>());
  }
  const std::string_view kind = fields.take_text();
  traits.kind = is_lower_case_word(kind) ? kind : "fiber";
  traits.wait_reason = fields.take_text();
  return found;
}

}  // namespace pfx
