#pragma once

#include <map>
#include <vector>

#include "pfx/runtimes/java/vm_reader.hpp"

namespace pfx {

// A JVM's list of threads, at one moment. Each goes by the address of its JavaThread, and 0 is
// none.
class JavaThreads {
 public:
  explicit JavaThreads(const VmReader& vm);

  // With their ids in the JVM's pid namespace.
  const std::map<uint64_t, uint32_t>& all() const { return tids_; }
  uint64_t with_stack_at(uint64_t address) const;
  // From JDK 24, a monitor holds such an id. That of a virtual thread leads to its carrier.
  uint64_t with_owner_id(uint64_t id) const;

  // Under lightweight locking, a thread lists the objects that it has locked without a monitor.
  // This gives the addresses of the list's entries, as it is now.
  std::vector<uint64_t> lock_stack_of(uint64_t thread) const;
  const std::vector<uint64_t>& that_had_lock_stacks() const { return lockers_; }

 private:
  VmReader vm_;
  std::map<uint64_t, uint32_t> tids_;
  std::map<uint64_t, uint64_t> by_stack_end_;
  std::map<uint64_t, uint64_t> by_owner_id_;
  std::vector<uint64_t> lockers_;
};

}  // namespace pfx
