#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pfx/symbols/module.hpp"

namespace pfx {

// Where one Go program keeps its goroutines. All of it comes from the program's own code and type
// descriptors, which a stripped one has too, since even a patch release may move a field.
struct GoLayout {
  // Nothing unless all of it is found. The program must be for x86-64 or arm64.
  static std::optional<GoLayout> of(Module& module);

  // The addresses, as linked, of runtime.allglen and runtime.allgptr.
  uint64_t list_length = 0;
  uint64_t list = 0;

  // Offsets in runtime.g.
  struct Fields {
    uint64_t self, id, status, wait_reason, waiting_since, times_descheduled;
    uint64_t saved_sp, saved_pc, saved_lr, syscall_sp, syscall_pc, outermost_sp;
    uint64_t creator_pc, start_pc;
  } fields{};
  uint64_t goroutine_bytes = 0;

  // The runtime's words for the values of those two fields.
  std::vector<std::string> statuses;
  std::vector<std::string> wait_reasons;
  uint8_t wrapper_kind = 0;  // as in GoTable::Level
};

}  // namespace pfx
