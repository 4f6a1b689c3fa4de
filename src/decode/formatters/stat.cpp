#include "described/stat.hpp"

#include "pfx/decode/comments.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {

void statx_time(Walker& walker, const Subject& subject) {
  walker.print(type::statx_timestamp, subject);
  comment_date(walker, static_cast<int64_t>(walker.get(field::statx_timestamp_tv_sec, subject)),
               walker.get(field::statx_timestamp_tv_nsec, subject), 9);
}

void directory_entries(Walker& walker, const Subject& subject) {
  const size_t header = walker.offset_of(field::linux_dirent64_d_name);
  const bool listed = walker.verbose();
  listed ? walker.begin(Group::array) : walker.sink().address(subject.address);
  size_t count = 0;
  for (Value rest = subject; rest.bytes.size() >= header; ++count) {
    const size_t length = walker.get(field::linux_dirent64_d_reclen, rest);
    if (length < header) break;
    if (listed) {
      walker.item();
      walker.print(type::linux_dirent64, rest.from(0, length));
    }
    rest = rest.from(length);
  }
  const bool cut = subject.bytes.size() < subject.parameters[0];
  if (!listed) {
    return walker.sink().comment(
        ShortText().add_number(count).add(cut ? "+" : "").add(" entries").view());
  }
  if (cut) walker.sink().omitted();
  walker.end();
}

}  // namespace pfx::format
