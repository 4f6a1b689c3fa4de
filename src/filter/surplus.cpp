#include "pfx/filter/surplus.hpp"

#include <algorithm>
#include <functional>
#include <optional>

#include "pfx/decode/null_sink.hpp"
#include "pfx/decode/socket.hpp"

namespace pfx {
namespace {

class StringVisitor final : public NullSink {
 public:
  explicit StringVisitor(std::function<void(Bytes)> visit) : visit_(std::move(visit)) {}
  void string(Bytes bytes, bool /*truncated*/, StringStyle /*style*/) override { visit_(bytes); }

 private:
  std::function<void(Bytes)> visit_;
};

}  // namespace

Surplus::Surplus(const DecodeOptions& shown, const CaptureOptions& kept, uint32_t searched_bytes)
    : shown_(shown, no_context()),
      searched_({.string_limit = searched_bytes,
                 .style_of = [](Abi, const Syscall&) { return CallStyle{.abbreviate = false}; }},
                no_context()),
      kept_data_{kept.dump_reads ? max_string_limit : kept.data_bytes(),
                 kept.dump_writes ? max_string_limit : kept.data_bytes()},
      kept_of_socket_(kept.socket_bytes) {}

void Surplus::find_in(const Call& call) {
  texts_.clear();
  longest_ = 0;
  std::map<const std::byte*, pfx_item> items;  // by where their bytes lie
  call.captured.for_each([&](const pfx_item& item, Bytes bytes) {
    if (item.kind == PFX_ITEM_MEMORY) items.emplace(bytes.data(), item);
    return true;
  });
  if (items.empty()) return;
  const auto text_at = [&](Bytes bytes) -> Text* {
    const auto item = items.find(bytes.data());
    if (item == items.end()) return nullptr;
    const auto text = texts_.find({item->second.phase, item->second.address});
    return text == texts_.end() ? nullptr : &text->second;
  };

  // A text that fills an item, but for its NUL, is no field of a struct.
  StringVisitor find_texts([&](Bytes bytes) {
    const auto item = items.find(bytes.data());
    if (item == items.end() || bytes.size() + 1 < item->second.length) return;
    Text& text = texts_[{item->second.phase, item->second.address}];
    text.captured = std::max<uint64_t>(text.captured, item->second.length);
    longest_ = std::max(longest_, text.captured);
  });
  searched_.arguments(call, CallPart::whole, find_texts);
  // The byte after a string tells whether it was cut.
  StringVisitor keep_shown([&](Bytes bytes) {
    if (Text* const text = text_at(bytes))
      text->kept = std::max<uint64_t>(text->kept, bytes.size() + 1);
  });
  shown_.arguments(call, CallPart::whole, keep_shown);
  for_each_data_buffer(call, [&](const DataBuffer& buffer) {
    const bool is_of_socket =
        kept_of_socket_ != 0 &&
        Socket::of({buffer.descriptor, false, Phase::entry, &call.captured}).has_value();
    if (Text* const text = text_at(buffer.bytes)) {
      text->kept = std::max(kept_data_.at(static_cast<size_t>(buffer.direction)),
                            is_of_socket ? kept_of_socket_ : 0);
    }
  });
}

// A long text comes as several items, of which all but the first continue another. Texts may
// overlap, and the one that keeps most of an item decides.
size_t Surplus::kept_of(const pfx_item& item) const {
  if (item.kind != PFX_ITEM_MEMORY) return item.length;
  const uint64_t reach = item.continues ? std::min<uint64_t>(item.address, longest_) : 0;
  const auto end = texts_.upper_bound({item.phase, item.address});
  std::optional<uint64_t> kept;
  for (auto text = texts_.lower_bound({item.phase, item.address - reach}); text != end; ++text) {
    const uint64_t offset = item.address - text->first.second;
    if (offset >= text->second.captured || (item.continues && offset == 0)) continue;
    kept = std::max(kept.value_or(0), text->second.kept - std::min(offset, text->second.kept));
  }
  return std::min<uint64_t>(item.length, kept.value_or(item.length));
}

void Surplus::append_rest(Captured items, std::vector<std::byte>& out) const {
  items.for_each([&](pfx_item item, Bytes bytes) {
    const size_t kept = kept_of(item);
    if (kept == 0 && item.length != 0) return true;
    item.length = static_cast<uint32_t>(kept);
    for (const Bytes part : {bytes_of(item), bytes.first(kept)})
      out.insert(out.end(), part.begin(), part.end());
    out.resize(padded_to_8(out.size()));
    return true;
  });
}

}  // namespace pfx
