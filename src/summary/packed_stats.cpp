#include "pfx/summary/packed_stats.hpp"

#include <array>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace pfx {
namespace {

constexpr std::array plain_fields{
    &CallStats::calls,   &CallStats::timed_calls, &CallStats::errors,     &CallStats::total_ns,
    &CallStats::min_ns,  &CallStats::max_ns,      &CallStats::bytes_read, &CallStats::bytes_written,
    &CallStats::runq_ns, &CallStats::sleep_ns,    &CallStats::io_ns,      &CallStats::unsplit_ns};

}  // namespace

PackedTotals::PackedTotals(const SyscallTotals& totals) {
  std::string bytes;
  const auto put = [&bytes](uint64_t number) { protozero::add_varint_to_buffer(&bytes, number); };
  for (const auto& [syscall, stats] : totals) {
    put(syscall);
    for (const auto field : plain_fields) put(stats.*field);
    put(static_cast<uint64_t>(stats.squares >> 64));
    put(static_cast<uint64_t>(stats.squares));
    // Each list is pairs of a count and what it counts, and ends at a count of 0.
    for (const auto& [error, calls] : stats.errnos) {
      put(calls);
      put(error);
    }
    put(0);
    for (unsigned bucket = stats.latency.first(); bucket < stats.latency.end(); ++bucket) {
      if (stats.latency.count(bucket) == 0) continue;
      put(stats.latency.count(bucket));
      put(bucket);
    }
    put(0);
  }
  if (!bytes.empty())
    bytes_ = std::make_shared<const std::string>(bytes);  // with no spare capacity
}

void PackedTotals::merge(const PackedTotals& other) {
  SyscallTotals totals;
  add_to(totals);
  other.add_to(totals);
  *this = PackedTotals(totals);
}

void PackedTotals::add_to(SyscallTotals& totals) const {
  if (!bytes_) return;
  const char* next = bytes_->data();
  const char* const end = next + bytes_->size();
  const auto take = [&] { return protozero::decode_varint(&next, end); };
  while (next != end) {
    const uint64_t syscall = take();
    CallStats stats;
    for (const auto field : plain_fields) stats.*field = take();
    stats.squares = static_cast<__uint128_t>(take()) << 64;
    stats.squares |= take();
    while (const uint64_t calls = take()) stats.errnos.push_back({static_cast<int>(take()), calls});
    while (const uint64_t calls = take()) stats.latency.add(static_cast<unsigned>(take()), calls);
    totals[syscall].merge(stats);
  }
}

}  // namespace pfx
