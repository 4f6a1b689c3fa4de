#include "pfx/runtimes/python/sent_codes.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace pfx {
namespace {

constexpr size_t max_recent_code_bytes = 32 << 20;
constexpr size_t max_code_pieces = 1024;

size_t bytes_kept_of(const SentCode& code) {
  size_t bytes = sizeof code + code.frame_ids.size() * 32;
  for (const auto& [start, piece] : code.pieces) bytes += 64 + 2 * piece.size();
  return bytes;
}

}  // namespace

bool SentCode::read(uint64_t from, std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const auto piece = std::ranges::find_if(
        pieces, [from](const auto& known) { return from - known.first < known.second.size(); });
    if (piece == pieces.end()) return false;
    const Bytes rest = Bytes(piece->second).subspan(from - piece->first);
    const size_t size = std::min(rest.size(), bytes.size());
    std::ranges::copy(rest.first(size), bytes.begin());
    from += size;
    bytes = bytes.subspan(size);
  }
  return true;
}

void SentCodes::add(Bytes record) {
  if (recent_bytes_ > max_recent_code_bytes) {
    older_ = std::exchange(recent_, {});
    recent_bytes_ = 0;
    // Otherwise the next frame in each of the forgotten ones would be unknown.
    for (__u64& sent : shared_.sent_codes)
      std::atomic_ref(sent).store(0, std::memory_order_relaxed);
  }
  const auto head = load<pfx_python_memory>(record);
  const Bytes rest = bytes_after(record, sizeof head);
  const Bytes bytes = rest.first(std::min<uint64_t>(head.size, rest.size()));
  SentCode* const known = find(head.code);
  SentCode& code = known ? *known : recent_[head.code];
  code.address = head.code_address;
  const auto is_same = [&](const auto& piece) { return piece.first == head.address; };
  charge(known ? 0 : sizeof code);
  if (bytes.empty() || code.pieces.size() >= max_code_pieces ||
      std::ranges::any_of(code.pieces, is_same)) {
    return;
  }
  code.pieces.emplace_back(head.address, std::vector(bytes.begin(), bytes.end()));
  charge(64 + 2 * bytes.size());
}

SentCode* SentCodes::find(uint64_t fingerprint) {
  if (const auto found = recent_.find(fingerprint); found != recent_.end()) return &found->second;
  auto older = older_.extract(fingerprint);
  if (!older) return nullptr;
  charge(bytes_kept_of(older.mapped()));
  return &recent_.insert(std::move(older)).position->second;
}

}  // namespace pfx
