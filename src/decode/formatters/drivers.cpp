// The few irregular values in the ioctls of drivers and file systems.
#include "described/btrfs_ioctls.hpp"
#include "described/clock_ioctls.hpp"
#include "described/input_ioctls.hpp"
#include "described/storage_ioctls.hpp"
#include "described/video_ioctls.hpp"
#include "pfx/decode/comments.hpp"
#include "pfx/decode/netlink.hpp"

namespace pfx::format {

void input_codes(Walker& walker, const Subject& subject) {
  const Selector selector{static_cast<uint16_t>(subject.parameters[0])};
  uint64_t shown = 0;
  walker.begin(Compound::set);
  for (uint32_t code = 0; code < 8 * subject.bytes.size(); ++code) {
    if (!(std::to_integer<unsigned>(subject.bytes[code / 8]) >> code % 8 & 1)) continue;
    if (!walker.verbose() && shown++ == 4) {
      walker.sink().omitted();
      break;
    }
    walker.item();
    walker.print(type::input_code,
                 selector.applied_to({.in_memory = true, .bytes = bytes_of(code)}));
  }
  walker.end();
}

void clock_reading(Walker& walker, const Subject& subject) {
  walker.print(type::ptp_clock_time, subject.from(0));
  comment_date(walker, static_cast<int64_t>(walker.get(field::ptp_clock_time_sec, subject)),
               walker.get(field::ptp_clock_time_nsec, subject), 9);
}

void nanosecond_count(Walker& walker, const Subject& subject) {
  walker.sink().integer(static_cast<uint64_t>(subject.signed_number()), Radix::signed_decimal);
  if (subject.signed_number() > 0) comment_ticks(walker, subject.number, 1'000'000'000, 9);
}

// strace shows this field twice. Other outputs need their keys to differ.
void response_length(Walker& walker, const Subject& subject) {
  if (!walker.takes_text()) return;
  walker.item("response_len");
  walker.sink().integer(subject.number, Radix::decimal);
}

// Each target is followed by its parameters. A request counts `next` from the target itself, and
// a reply from the first one.
void mapping_targets(Walker& walker, const Subject& subject) {
  const auto [count, room, is_reply] = subject.parameters;
  const Value targets = walker.memory(subject.number, room, is_reply ? Phase::exit : Phase::entry);
  const size_t size = walker.size_of(type::dm_target_spec);
  size_t offset = 0;
  for (uint64_t index = 0; index < count; ++index) {
    const Value target = targets.from(offset);
    if (target.bytes.size() < size) return walker.sink().omitted();
    walker.item();
    walker.begin(Compound::structure);
    walker.print(field::dm_target_spec_sector_start, target);
    walker.print(field::dm_target_spec_length, target);
    if (is_reply) walker.print(field::dm_target_spec_status, target);
    walker.print(field::dm_target_spec_target_type, target);
    walker.item("string");
    walker.print_buffer(target.from(size), until_nul(target.from(size).bytes).size());
    walker.end();
    const size_t next = walker.get(field::dm_target_spec_next, target) + (is_reply ? 0 : offset);
    offset = next < offset + size ? SIZE_MAX : next;
  }
}

void uuid(Walker& walker, const Subject& subject) {
  ShortText text;
  for (size_t index = 0; index < subject.bytes.size(); ++index) {
    if (index >= 4 && index <= 10 && index % 2 == 0) text.add("-");
    text.add_number(std::to_integer<unsigned>(subject.bytes[index]), 16, 2);
  }
  walker.print_words(text.view());
}

void btrfs_limit(Walker& walker, const Subject& subject) {
  walker.sink().constant(
      {subject.number, subject.number == UINT64_MAX ? "UINT64_MAX" : "", Radix::decimal});
}

void btrfs_time(Walker& walker, const Subject& subject) {
  walker.print(type::btrfs_ioctl_timespec, subject.from(0));
  comment_date(walker, static_cast<int64_t>(walker.get(field::btrfs_ioctl_timespec_sec, subject)),
               walker.get(field::btrfs_ioctl_timespec_nsec, subject), 9);
}

void device_errors(Walker& walker, const Subject& subject) {
  const uint64_t count = std::min<uint64_t>(subject.parameters[0], subject.bytes.size() / 8);
  print_indexed<uint64_t>(walker, subject.bytes.first(8 * count), type::device_error);
}

void pixel_format(Walker& walker, const Subject& subject) {
  ShortText text;
  text.add("v4l2_fourcc(");
  for (const std::byte byte : bytes_of(subject.number).first(4)) {
    const auto letter = std::to_integer<char>(byte);
    text.add(text.view().back() == '(' ? "'" : ", '");
    if (letter < ' ' || letter > '~') {
      text.add("\\x").add_number(std::to_integer<unsigned>(byte), 16, 2);
    } else {
      text.add(letter == '\'' || letter == '\\' ? "\\" : "").add({&letter, 1});
    }
    text.add("'");
  }
  const std::string_view name = walker.name_of(type::pixel_format_name, subject.number);
  if (!walker.takes_text()) return walker.sink().constant({subject.number, name});
  const ConstantStyle style = walker.sink().constant_style();
  walker.print_expandable([&] { walker.sink().integer(subject.number, Radix::hex); },
                          [&] { walker.sink().phrase(text.add(")").view()); });
  if (!name.empty() && style != ConstantStyle::raw) walker.sink().comment(name);
}

void fraction(Walker& walker, const Subject& subject) {
  ShortText text;
  text.add_number(load<uint32_t>(subject.bytes)).add("/");
  walker.print_words(text.add_number(load<uint32_t>(subject.from(4).bytes)).view());
}

}  // namespace pfx::format
