#pragma once

namespace pfx {

class OptionTable;
struct Config;

// Targets that are a set of processes, such as a cgroup or a container.
struct ScopeConfig {};

void declare_scope_options(OptionTable& table, Config& config);
// Runs once every option has been read. Throws Error at a combination that cannot work.
void finish_scope_options(Config& config);

}  // namespace pfx
