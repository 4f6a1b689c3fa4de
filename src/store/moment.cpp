#include "pfx/store/moment.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <optional>
#include <vector>

#include "pfx/base/files.hpp"
#include "pfx/base/values.hpp"

namespace pfx::store {
namespace {

constexpr int64_t second = 1'000'000'000;
constexpr int64_t minute = 60 * second;
constexpr int64_t hour = 60 * minute;
constexpr int64_t day = 24 * hour;
constexpr int64_t earliest_unix_s = 100'000'000;  // a smaller number is a mistake for "+Ns"
constexpr int64_t latest_unix_s = 9'000'000'000;  // its nanoseconds fit in 63 bits

[[noreturn]] void refuse() {
  throw BadValue(
      "expected a time such as 14:03:07.25 or '2025-06-01 14:03', or +90s from the start");
}

int64_t number(std::string_view text, int64_t least, int64_t most) {
  const std::optional<int64_t> value = to_number<int64_t>(text);
  if (!value || *value < least || *value > most) refuse();
  return *value;
}

int64_t seconds(std::string_view text, int64_t least, int64_t most) {
  const size_t point = std::min(text.find_first_of(".,"), text.size());
  std::string fraction(text.substr(std::min(point + 1, text.size())));
  fraction.resize(9, '0');
  return number(text.substr(0, point), least, most) * second + number(fraction, 0, second);
}

int64_t time_of_day(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ":");
  if (parts.size() != 2 && parts.size() != 3) refuse();
  return number(parts[0], 0, 23) * hour + number(parts[1], 0, 59) * minute +
         (parts.size() == 3 ? seconds(parts[2], 0, 60) : 0);
}

// "Z", "+02", "+0200" or "-02:00".
int64_t zone_offset(std::string_view text) {
  if (text == "Z") return 0;
  std::string digits(text.substr(1));
  std::erase(digits, ':');
  if (digits.size() == 2) digits += "00";
  if (digits.size() != 4) refuse();
  const int64_t offset =
      number(digits.substr(0, 2), 0, 23) * hour + number(digits.substr(2), 0, 59) * minute;
  return text.starts_with('-') ? -offset : offset;
}

Moment dated(std::string_view text) {
  const size_t date_end = std::min(text.find_first_of(" T"), text.size());
  const std::vector<std::string_view> parts = split(text.substr(0, date_end), "-");
  if (parts.size() != 3) refuse();
  const std::chrono::year_month_day date{
      std::chrono::year(static_cast<int>(number(parts[0], 1970, 2200))),
      std::chrono::month(static_cast<unsigned>(number(parts[1], 1, 12))),
      std::chrono::day(static_cast<unsigned>(number(parts[2], 1, 31)))};
  if (!date.ok()) refuse();
  int64_t ns = std::chrono::sys_days(date).time_since_epoch().count() * day;
  if (date_end == text.size()) return {Moment::Kind::local_date, ns};
  text.remove_prefix(date_end + 1);
  const size_t zone = text.find_first_of("Z+-");
  ns += time_of_day(text.substr(0, zone));
  if (zone == std::string_view::npos) return {Moment::Kind::local_date, ns};
  return {Moment::Kind::unix_time, ns - zone_offset(text.substr(zone))};
}

// A damaged recording may hold any offsets, so the sums wrap around rather than overflow.
uint64_t local_offset_ns(const pfx_start& start) {
  return static_cast<uint64_t>(start.realtime_offset_ns) + start.utc_offset_s * second;
}

}  // namespace

Moment parse_moment(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) {
    return {Moment::Kind::after_start, static_cast<int64_t>(parse_duration(text, second_ns, 0))};
  }
  if (text.find('-') != std::string_view::npos) return dated(text);
  if (text.find(':') != std::string_view::npos)
    return {Moment::Kind::time_of_day, time_of_day(text)};
  if (text.starts_with('@')) text.remove_prefix(1);
  return {Moment::Kind::unix_time, seconds(text, earliest_unix_s, latest_unix_s)};
}

uint64_t Moment::on_clock_of(const pfx_start& start, uint64_t anchor_ns) const {
  if (kind == Kind::after_start) return start.header.time_ns + ns;
  const uint64_t offset_ns = kind == Kind::unix_time
                                 ? static_cast<uint64_t>(start.realtime_offset_ns)
                                 : local_offset_ns(start);
  uint64_t wall_ns = ns;
  if (kind == Kind::time_of_day) {
    const uint64_t anchor_wall_ns = anchor_ns + offset_ns;
    wall_ns += anchor_wall_ns - anchor_wall_ns % day;
    if (wall_ns + day / 2 < anchor_wall_ns) wall_ns += day;
  }
  // A time before the machine booted is its first moment.
  return std::max<int64_t>(static_cast<int64_t>(wall_ns - offset_ns), 0);
}

std::string date_text(const pfx_start& start, uint64_t time_ns) {
  const auto local_s = static_cast<time_t>((time_ns + local_offset_ns(start)) / second);
  tm parts{};
  gmtime_r(&local_s, &parts);
  std::array<char, 32> text{};
  return {text.data(), strftime(text.data(), text.size(), "%F %T", &parts)};
}

}  // namespace pfx::store
