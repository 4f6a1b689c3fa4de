#include "pfx/runtimes/java/vm_flags.hpp"

#include <algorithm>

#include "pfx/runtimes/java/vm_reader.hpp"

namespace pfx {
namespace {

constexpr uint64_t max_vm_flags = 4096;
constexpr size_t max_flag_name_bytes = 64;

}  // namespace

VmFlags::VmFlags(const RuntimeHost& host, const VmStructs& structs) : memory_(host.memory) {
  const VmReader vm{host.memory, structs};
  const uint64_t count = std::min(vm.global("JVMFlag::numFlags"), max_vm_flags);
  const uint64_t first = vm.global("JVMFlag::flags");
  for (uint64_t index = 0; host.file.module && index < count; ++index) {
    const uint64_t flag = first + index * structs.size_of("JVMFlag").value_or(0);
    const uint64_t name = vm.field(flag, "JVMFlag::_name") - host.load_bias;
    addresses_.emplace(until_nul(host.file.module->file().read(name, max_flag_name_bytes)),
                       vm.field(flag, "JVMFlag::_addr"));
  }
}

bool VmFlags::is_set(const std::string& name, bool if_absent) const {
  const auto found = addresses_.find(name);
  return found != addresses_.end() ? memory_.value<uint8_t>(found->second) == 1 : if_absent;
}

}  // namespace pfx
