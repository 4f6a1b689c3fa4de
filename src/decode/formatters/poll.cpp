#include "described/poll.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace pfx::format {
namespace {

// How many descriptors a set holds, for select's first argument.
size_t set_width(uint64_t nfds) {
  return std::min<uint64_t>(static_cast<uint32_t>(nfds), constant::most_selected);
}

// The first member from `fd` on; at least `width` if there is none.
size_t next_member(Bytes set, size_t fd, size_t width) {
  for (; fd < width; fd = (fd | 7) + 1) {
    const unsigned bits = std::to_integer<unsigned>(set[fd / 8]) >> (fd % 8);
    if (bits) return fd + std::countr_zero(bits);
  }
  return width;
}

}  // namespace

// Shows nothing if none is ready. The list ends with the address of an unreadable element.
void ready_descriptors(Walker& walker, const Subject& subject) {
  const size_t size = walker.size_of(type::ready_pollfd);
  const size_t total = subject.number ? subject.parameters[0] * size : 0;
  const Value all = walker.memory(subject.number, total, Phase::exit);
  uint64_t shown = 0;
  for (size_t offset = 0; offset < total; offset += size) {
    const Value element = all.from(offset, size);
    const bool is_missing = element.bytes.size() < size;
    if (!is_missing && !walker.get(field::ready_pollfd_revents, element)) continue;
    if (shown++ == 0) {
      walker.item("ready", Label::hidden);
      walker.begin(Compound::array);
    }
    if (is_missing ? !walker.is_unreadable(element.address, size, Phase::exit)
                   : shown > walker.element_limit()) {
      walker.sink().omitted();
      break;
    }
    walker.item();
    if (is_missing) {
      walker.sink().address(element.address);
      break;
    }
    walker.print(type::ready_pollfd, element);
  }
  if (shown) walker.end();
}

void watched_set(Walker& walker, const Subject& subject) {
  const size_t width = set_width(subject.parameters[0]);
  const size_t word = walker.size_of(type::set_word);
  if (subject.bytes.size() < (width + 8 * word - 1) / (8 * word) * word) {
    return walker.sink().address(subject.address);
  }
  walker.begin(Compound::set);
  for (size_t fd = 0; (fd = next_member(subject.bytes, fd, width)) < width; ++fd) {
    walker.item();
    walker.print(width <= constant::most_looked_up ? type::watched_fd : type::unnamed_fd, fd);
  }
  walker.end();
}

void ready_sets(Walker& walker, const Subject& subject) {
  constexpr std::array<std::string_view, 3> names{"in", "out", "except"};
  const size_t width = set_width(subject.number);
  const size_t size = (width + 7) / 8;
  const int64_t total = walker.call().result;
  const size_t word = walker.size_of(type::set_word);
  int64_t shown = 0;
  if (walker.takes_text()) walker.begin(Compound::note);  // even if it stays empty
  for (size_t index = 0; index < names.size() && shown < total; ++index) {
    const Bytes set = walker.memory(subject.parameters[index], size, Phase::exit).bytes;
    const size_t in_words = (size + word - 1) / word * word;
    if (set.size() < size || walker.is_unreadable(subject.parameters[index], in_words, Phase::exit))
      continue;
    size_t fd = next_member(set, 0, width);
    if (fd >= width) {
      // strace closes the bracket of an empty set that lies between two others.
      if (shown) walker.sink().phrase("]");
      continue;
    }
    walker.item(names[index]);
    walker.begin(Compound::set);
    for (; fd < width && shown < total; fd = next_member(set, fd + 1, width), ++shown) {
      walker.item();
      walker.sink().integer(fd, Radix::decimal);
    }
    walker.end();
  }
}

void old_select(Walker& walker, const Subject& subject) {
  const size_t size = walker.size_of(type::select_arguments);
  const Value arguments = walker.memory(subject.number, size, Phase::entry);
  if (arguments.bytes.size() == size)
    return walker.print_members(type::select_arguments, arguments);
  walker.item("arg", Label::hidden);
  walker.sink().address(subject.number);
}

}  // namespace pfx::format
