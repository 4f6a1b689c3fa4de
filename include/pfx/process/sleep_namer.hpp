#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pfx/records/stream.hpp"

namespace pfx {

// The kernel's functions by address.
class KernelFunctions {
 public:
  // From the text of /proc/kallsyms.
  explicit KernelFunctions(std::string_view symbols);

  // False if the kernel hides its addresses.
  bool are_known() const { return scheduler_end_ != 0; }
  // The function that called into the scheduler, as /proc/PID/wchan would name it; empty if the
  // stack of return addresses does not reach one.
  std::string_view sleeper_in(Bytes stack) const;

 private:
  struct Symbol {
    uint64_t address;
    uint32_t name_offset;  // in names_
  };

  std::string_view name_of(uint64_t address) const;

  std::vector<Symbol> symbols_;  // by rising address
  std::string names_;            // each ends in a NUL
  uint64_t scheduler_start_ = 0;
  uint64_t scheduler_end_ = 0;
};

// Replaces the kernel stack of each call that slept by the name of one function. It comes before
// the recorder, so a recording holds no kernel address. Runs on the decoding thread.
class SleepNamer final : public RecordSink {
 public:
  // Warns if the names are out of reach.
  explicit SleepNamer(RecordSink& next);

  void on_records(Bytes records) override;

 private:
  RecordSink& next_;
  KernelFunctions functions_;
  std::vector<std::byte> renamed_;  // a copy of the records, made once one of them must change
};

}  // namespace pfx
