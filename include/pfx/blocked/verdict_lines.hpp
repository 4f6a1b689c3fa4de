// The lines that end the text of --blocked. Each function gives whole lines, or nothing.
#pragma once

#include <span>
#include <string>

#include "pfx/blocked/verdict.hpp"
#include "pfx/blocked/wording.hpp"

namespace pfx {

// One for each reason why running threads have no stack.
std::string missing_stack_lines(const BlockedThreads& threads);
// One for each kind of idleness, and one for the threads that wait for their turn to run.
std::string idle_lines(const BlockedThreads& threads);
// For the processes whose trouble may lie in children that are not traced.
std::string master_lines(const BlockedThreads& threads, std::span<const Suspect> suspects,
                         size_t most);
std::string suspect_line(const Suspect& suspect, WaitWording& wording);
std::string deadlock_lines(const BlockedThreads& threads);

}  // namespace pfx
