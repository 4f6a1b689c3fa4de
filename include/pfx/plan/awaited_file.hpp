#pragma once

#include "pfx/plan/assembler.hpp"
#include "pfx/records/captured.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {

// Ends a plan with the operations that capture CallMeaning::awaited(). It adds none unless the call
// is a poll, select or epoll_wait.
void plan_awaited_file(const Syscall& syscall, Phase phase, PlanAssembler& assembler);

}  // namespace pfx
