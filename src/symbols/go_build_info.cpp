#include "pfx/symbols/go_build_info.hpp"

#include <charconv>

#include "pfx/base/byte_cursor.hpp"

namespace pfx {

GoBuildInfo::GoBuildInfo(const ElfFile& file) {
  constexpr std::string_view magic = "\xff Go buildinf:";
  constexpr size_t flags_at = 15, strings_at = 32;
  constexpr uint8_t strings_follow = 2;
  const Bytes bytes = file.section(section);
  if (!as_text(bytes).starts_with(magic)) return;
  if (!(load<uint8_t>(bytes_after(bytes, flags_at)) & strings_follow)) return;
  ByteCursor strings(bytes_after(bytes, strings_at));
  version = as_text(strings.take_bytes(strings.take_leb128()));
  modules = as_text(strings.take_bytes(strings.take_leb128()));
}

bool GoBuildInfo::is_known_release() const {
  constexpr std::string_view prefix = "go1.";
  if (!version.starts_with(prefix)) return false;
  unsigned release = 0;
  std::from_chars(version.data() + prefix.size(), version.data() + version.size(), release);
  return release >= oldest_release && release <= newest_release;
}

}  // namespace pfx
