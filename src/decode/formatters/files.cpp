#include "described/files.hpp"

#include <algorithm>
#include <cerrno>

#include "described/basic.hpp"
#include "pfx/decode/comments.hpp"

namespace pfx::format {
namespace {

Value handle_header(const Walker& walker, uint64_t address, Phase phase) {
  const size_t size = walker.size_of(type::handle_header);
  const Value header = walker.memory(address, size, phase);
  return header.bytes.size() == size ? header : Value{};
}

// The type and the bytes, which strace shows whatever -s is.
void print_handle_body(Walker& walker, const Value& header) {
  walker.print(field::handle_header_handle_type, header);
  const uint64_t length = walker.get(field::handle_header_handle_bytes, header);
  const size_t shown = std::min<uint64_t>(length, constant::max_handle_sz);
  const Value body = walker.memory(header.address + header.bytes.size(), shown, header.phase);
  walker.item("f_handle");
  if (body.bytes.size() < shown) return walker.print_words("???");
  walker.sink().string(body.bytes, shown < length, StringStyle::hex);
}

// The access time, then the modification time.
template <typename PrintTime>
void print_times(Walker& walker, const Subject& subject, PrintTime print_time) {
  const size_t size = subject.bytes.size() / 2;
  walker.begin(Compound::array);
  for (const Value& time : {subject.from(0, size), subject.from(size)}) {
    walker.item();
    print_time(time);
  }
  walker.end();
}

}  // namespace

void given_handle(Walker& walker, const Subject& subject) {
  const Value header = handle_header(walker, subject.number, Phase::entry);
  if (header.bytes.empty()) return walker.sink().address(subject.number);
  walker.begin(Compound::structure);
  walker.print(field::handle_header_handle_bytes, header);
  print_handle_body(walker, header);
  walker.end();
}

void filled_handle(Walker& walker, const Subject& subject) {
  const Value before = handle_header(walker, subject.number, Phase::entry);
  if (before.bytes.empty()) return walker.sink().address(subject.number);
  walker.begin(Compound::structure);
  walker.print(field::handle_header_handle_bytes, before);
  walker.begin_exit();
  const Value after = handle_header(walker, subject.number, Phase::exit);
  if (!after.bytes.empty() && (!walker.failed() || walker.call().error() == EOVERFLOW)) {
    const uint64_t length = walker.get(field::handle_header_handle_bytes, after);
    if (length != walker.get(field::handle_header_handle_bytes, before)) {
      walker.sink().changed();
      walker.sink().integer(length, Radix::decimal);
    }
    if (!walker.failed()) print_handle_body(walker, after);
  }
  walker.end();
}

void file_timevals(Walker& walker, const Subject& subject) {
  print_times(walker, subject, [&](const Value& time) {
    walker.print(type::timeval, time);
    comment_date(walker, static_cast<int64_t>(walker.get(field::timeval_tv_sec, time)),
                 walker.get(field::timeval_tv_usec, time), 6);
  });
}

void file_timespecs(Walker& walker, const Subject& subject) {
  print_times(walker, subject, [&](const Value& time) {
    const bool wide = time.bytes.size() > walker.size_of(type::timespec);
    const uint64_t seconds =
        walker.get(wide ? field::timespec64_tv_sec : field::timespec_tv_sec, time);
    // Even in the wide struct, the kernel reads only a long's worth of nanoseconds.
    const uint64_t nanoseconds =
        wide ? static_cast<uint32_t>(walker.get(field::timespec64_nanoseconds, time))
             : walker.get(field::timespec_tv_nsec, time);
    const auto print_fields = [&] { walker.print(wide ? type::timespec64 : type::timespec, time); };
    if (!walker.name_of(type::special_time, nanoseconds).empty()) {
      return walker.print_expandable(print_fields,
                                     [&] { walker.print(type::special_time, nanoseconds); });
    }
    print_fields();
    comment_date(walker, static_cast<int64_t>(seconds), nanoseconds, 9);
  });
}

}  // namespace pfx::format
