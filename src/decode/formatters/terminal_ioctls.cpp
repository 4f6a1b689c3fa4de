// strace words a terminal's modes in its own way: no flags at all show as nothing, even after "|".
#include "described/terminal_ioctls.hpp"

namespace pfx::format {

namespace {

void print_unless_empty(Walker& walker, const TypeId& flags, uint64_t bits) {
  if (bits || !walker.takes_text()) walker.print(flags, bits);
}

// Prints one part of a mode, and takes it out of `mode`.
void print_part(Walker& walker, const TypeId& names, uint64_t mask, uint64_t& mode) {
  walker.print(names, mode & mask);
  walker.sink().phrase("|");
  mode &= ~mask;
}

}  // namespace

void tty_input(Walker& walker, const Subject& subject) {
  print_unless_empty(walker, type::tty_input_flags, subject.number);
}

void tty_local(Walker& walker, const Subject& subject) {
  print_unless_empty(walker, type::tty_local_flags, subject.number);
}

void tty_output(Walker& walker, const Subject& subject) {
  uint64_t mode = subject.number;
  if (!walker.takes_text()) return walker.print(type::tty_output_flags, mode);
  print_part(walker, type::tty_newline_delay, constant::nldly, mode);
  print_part(walker, type::tty_return_delay, constant::crdly, mode);
  print_part(walker, type::tty_tab_delay, constant::tabdly, mode);
  print_part(walker, type::tty_backspace_delay, constant::bsdly, mode);
  print_part(walker, type::tty_vertical_tab_delay, constant::vtdly, mode);
  print_part(walker, type::tty_form_feed_delay, constant::ffdly, mode);
  print_unless_empty(walker, type::tty_output_switches, mode);
}

void tty_control(Walker& walker, const Subject& subject) {
  uint64_t mode = subject.number;
  if (!walker.takes_text()) return walker.print(type::tty_control_flags, mode);
  print_part(walker, type::tty_speed, constant::cbaud, mode);
  if (const uint64_t input_speed = mode >> constant::ibshift & constant::cbaud) {
    walker.print(type::tty_speed, input_speed);
    walker.sink().phrase("<<");
    walker.sink().constant({constant::ibshift, "IBSHIFT"});
    walker.sink().phrase("|");
    mode &= ~(input_speed << constant::ibshift);
  }
  print_part(walker, type::tty_character_size, constant::csize, mode);
  print_unless_empty(walker, type::tty_control_switches, mode);
}

// [[VINTR]=0x3, [VQUIT]=0x1c, ...]
void tty_characters(Walker& walker, const Subject& subject) {
  walker.begin(Compound::array);
  for (size_t index = 0; index < subject.bytes.size(); ++index) {
    walker.item();
    if (walker.sink().phrase("[")) {
      const std::string_view name = walker.name_of(type::tty_character, index);
      name.empty() ? walker.sink().integer(index, Radix::decimal) : walker.print_words(name);
      walker.sink().phrase("]=");
    }
    walker.sink().integer(std::to_integer<uint8_t>(subject.bytes[index]), Radix::hex);
  }
  walker.end();
}

}  // namespace pfx::format
