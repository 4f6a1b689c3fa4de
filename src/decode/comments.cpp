#include "pfx/decode/comments.hpp"

#include <cstdlib>
#include <ctime>

#include "pfx/decode/short_text.hpp"

namespace pfx {
namespace {

uint64_t power_of_ten(unsigned exponent) {
  uint64_t power = 1;
  for (unsigned step = 0; step < exponent && step < 19; ++step) power *= 10;
  return power;
}

}  // namespace

ShortText<> date_text(const Walker& walker, int64_t seconds, uint64_t fraction, unsigned digits) {
  ShortText text;
  const int32_t offset = walker.context().start.utc_offset_s;
  time_t local = 0;
  tm parts{};
  if (__builtin_add_overflow(seconds, offset, &local) || !gmtime_r(&local, &parts)) return text;
  std::array<char, 40> day{};
  text.add({day.data(), strftime(day.data(), day.size(), "%FT%T", &parts)});
  if (fraction) text.add(".").add_number(fraction, 10, digits);
  const int64_t minutes = std::abs(int64_t{offset}) / 60;
  text.add(offset < 0 ? "-" : "+").add_number(minutes / 60 * 100 + minutes % 60, 10, 4);
  return text;
}

void comment_date(Walker& walker, int64_t seconds, uint64_t fraction, unsigned digits) {
  if ((seconds == 0 && fraction == 0) || fraction >= power_of_ten(digits)) return;
  const ShortText text = date_text(walker, seconds, fraction, digits);
  if (text.size()) walker.sink().comment(text.view());
}

void print_commented(Walker& walker, uint64_t value, std::string_view name, std::string_view hint) {
  if (name.empty() || !walker.takes_text()) {
    return walker.sink().constant({value, name, Radix::hex, hint});
  }
  walker.sink().constant({value, {}, Radix::hex, name});
}

void comment_ticks(Walker& walker, uint64_t ticks, uint64_t per_second, unsigned digits) {
  if (ticks == 0 || per_second == 0) return;
  ShortText text;
  text.add_number(ticks / per_second).add(".");
  text.add_number(ticks % per_second * power_of_ten(digits) / per_second, 10, digits);
  walker.sink().comment(text.add(" s").view());
}

}  // namespace pfx
