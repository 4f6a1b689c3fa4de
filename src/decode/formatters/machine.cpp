#include "described/machine.hpp"

namespace pfx::format {
namespace {

// These names are the kernel's private ones, so the number comes first.
void print_with_name(Walker& walker, const Subject& subject, const TypeId& names,
                     std::string_view hint) {
  const std::string_view name = walker.name_of(names, subject.number);
  walker.sink().integer(static_cast<uint64_t>(subject.signed_number()), Radix::signed_decimal);
  walker.sink().comment(name.empty() ? hint : name);
}

}  // namespace

void log_action(Walker& walker, const Subject& subject) {
  print_with_name(walker, subject, type::log_action, "SYSLOG_ACTION_???");
}

void log_level(Walker& walker, const Subject& subject) {
  print_with_name(walker, subject, type::log_level, "LOGLEVEL_???");
}

}  // namespace pfx::format
