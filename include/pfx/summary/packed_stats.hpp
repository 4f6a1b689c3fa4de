#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "pfx/summary/stats.hpp"

namespace pfx {

// A group's totals, by syscall_key().
using SyscallTotals = std::map<uint64_t, CallStats>;

// Totals that no longer change, in about 30 bytes a syscall. Copies share those bytes.
class PackedTotals {
 public:
  PackedTotals() = default;
  explicit PackedTotals(const SyscallTotals& totals);

  bool empty() const { return !bytes_; }
  void add_to(SyscallTotals& totals) const;
  void merge(const PackedTotals& other);

 private:
  std::shared_ptr<const std::string> bytes_;
};

}  // namespace pfx
