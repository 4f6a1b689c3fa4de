#include "described/stat.hpp"

#include "pfx/decode/comments.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {
namespace {

// Records of varying length: listed with -v, and otherwise counted.
template <typename PrintEntry>
void print_entries(Walker& walker, const Subject& subject, const FieldId& length_field,
                   size_t header, PrintEntry print_entry) {
  const bool listed = walker.verbose();
  listed ? walker.begin(Compound::array) : walker.sink().address(subject.address);
  size_t count = 0;
  for (Value rest = subject; rest.bytes.size() >= header; ++count) {
    const size_t length = walker.get(length_field, rest);
    if (length < header) break;
    if (listed) {
      walker.item();
      print_entry(rest.from(0, length));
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

}  // namespace

void statx_time(Walker& walker, const Subject& subject) {
  walker.print(type::statx_timestamp, subject);
  comment_date(walker, static_cast<int64_t>(walker.get(field::statx_timestamp_tv_sec, subject)),
               walker.get(field::statx_timestamp_tv_nsec, subject), 9);
}

void directory_entries64(Walker& walker, const Subject& subject) {
  print_entries(walker, subject, field::linux_dirent64_d_reclen,
                walker.offset_of(field::linux_dirent64_d_name),
                [&](const Value& entry) { walker.print(type::linux_dirent64, entry); });
}

void directory_entries(Walker& walker, const Subject& subject) {
  print_entries(walker, subject, field::linux_dirent_d_reclen,
                walker.offset_of(field::linux_dirent_d_name), [&](const Value& entry) {
                  walker.begin(Compound::structure);
                  walker.print_members(type::linux_dirent, entry);
                  walker.item("d_type");
                  walker.print(type::entry_type, std::to_integer<uint64_t>(entry.bytes.back()));
                  walker.end();
                });
}

}  // namespace pfx::format
