#include "pfx/filter/recorded_syscalls.hpp"
#include "described/trait.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace pfx {
namespace {

// Visits each syscall that a host can run, with the suffix that names its ABI in a set.
void for_each_syscall(Abi host,
                      const std::function<void(Abi, const Syscall&, std::string_view)>& visit) {
  for (const auto& [gate, suffix] :
       {std::pair{PFX_GATE_NATIVE, "@64"}, {PFX_GATE_COMPAT, "@32"}, {PFX_GATE_X32, "@x32"}}) {
    const std::optional<Abi> abi = abi_of_call(elf_machine(host), gate);
    if (!abi) continue;
    for (const Syscall& syscall : syscalls_of(*abi)) visit(*abi, syscall, suffix);
  }
}

}  // namespace

SyscallTest membership(const SyscallSet& set) {
  return
      [set](Abi abi, const Syscall& call) { return set.contains(abi, call.number, call.subcall); };
}

std::string syscalls_text(const SyscallTest& test) {
  std::string members;
  std::string others;
  for_each_syscall(host_abi(), [&](Abi abi, const Syscall& syscall, std::string_view suffix) {
    std::string& list = test(abi, syscall) ? members : others;
    list += fmt::format("{}?{}{}", list.empty() ? "" : ",", syscall.name(), suffix);
  });
  if (others.empty()) return "all";
  if (members.empty()) return "none";
  return members.size() <= others.size() ? members : "!" + others;
}

SyscallSet recorded_syscalls(const store::Recorded& recorded, std::string_view key,
                             std::string_view absent) {
  return SyscallSet::parse(recorded.text(key, absent), "the recording");
}

std::string SyscallCount::text() const {
  constexpr size_t most = 4;
  std::vector<std::string_view> first(names.begin(), names.end());
  first.resize(std::min(first.size(), most));
  return join(first, ", ") +
         (names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
}

SyscallCount count_syscalls(const store::Recorded& recorded, const SyscallTest& test) {
  const std::optional<Abi> host = abi_named(recorded.text("host", ""));
  if (!host) throw BadValue("its host is of an unknown kind");
  SyscallCount count;
  for_each_syscall(*host, [&](Abi abi, const Syscall& syscall, std::string_view) {
    if (syscall.has(Trait::ring_operation) || syscall.is_fault() || !test(abi, syscall)) return;
    count.names.insert(syscall.name());
    ++count.calls;
  });
  return count;
}

}  // namespace pfx
