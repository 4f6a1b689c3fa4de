#include "described/ioctl.hpp"

#include <cerrno>

#include "described/input_ioctls.hpp"
#include "described/terminal_ioctls.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {
namespace {

constexpr uint64_t size_shift = 16, size_mask = 0x3fff;

void add_name(ShortText<>& text, std::string_view name, uint64_t value, std::string_view hint) {
  if (name.empty()) text.add_hex(value);
  if (name.empty() && !hint.empty()) text.add(" /* ").add(hint).add(" */");
  text.add(name);
}

// The macro call that builds a request, such as EVIOCGNAME(64); empty for most requests.
ShortText<> macro_call(Walker& walker, uint64_t request) {
  const bool has_hints = walker.sink().constant_style() == ConstantStyle::abbrev;
  const uint64_t size = request >> size_shift & size_mask;
  const uint64_t unsized = request & ~(size_mask << size_shift);
  ShortText text;
  if (const auto name = walker.name_of(type::sized_request, unsized); !name.empty()) {
    text.add(name).add("(").add_number(size);
  } else if (const uint64_t event = unsized - constant::event_bits_requests; event < 32) {
    text.add("EVIOCGBIT(");
    add_name(text, event ? walker.name_of(type::event_type, event) : "0", event,
             has_hints ? "EV_???" : "");
    text.add(", ").add_number(size);
  } else if (const uint64_t first = unsized & ~uint64_t{63};
             first == constant::get_axis_requests || first == constant::set_axis_requests) {
    text.add(first == constant::get_axis_requests ? "EVIOCGABS(" : "EVIOCSABS(");
    add_name(text, walker.name_of(type::absolute_axis, unsized & 63), unsized & 63,
             has_hints ? "ABS_???" : "");
  } else if (const uint64_t mixer = unsized & ~uint64_t{255};
             mixer == constant::mixer_read_requests || mixer == constant::mixer_write_requests) {
    text.add(mixer == constant::mixer_read_requests ? "MIXER_READ(" : "MIXER_WRITE(");
    text.add_number(unsized & 255);
  }
  return text.size() ? text.add(")") : text;
}

}  // namespace

// Three terminal requests share their numbers with the sound timer's. strace gives both names
// unless the descriptor is a terminal, which the kernel's answer tells us for nothing.
void ioctl_request(Walker& walker, const Subject& subject) {
  if (ShortText names = macro_call(walker, subject.number); names.size()) {
    const std::string_view other = walker.name_of(type::ioctl_name, subject.number);
    if (!other.empty()) names.add(" or ").add(other);
    return walker.sink().constant({subject.number, names.view()});
  }
  const Call& call = walker.call();
  const bool shared = subject.number >= constant::tcsets && subject.number <= constant::tcsetsf;
  const int error = call.state == CallState::returned ? call.error() : 0;
  const bool refused =
      static_cast<int>(call.args[0]) < 0 || error == ENOTTY || error == EBADF || error == EINVAL;
  walker.print(shared && refused ? type::sound_timer_op : type::ioctl_name, subject.number);
}

}  // namespace pfx::format
