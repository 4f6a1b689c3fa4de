#include "pfx/runtimes/java/threads.hpp"

#include <algorithm>

namespace pfx {
namespace {

constexpr uint32_t max_java_threads = 100'000;
constexpr uint64_t max_lock_stack_entries = 64;
constexpr int max_thread_list_reads = 3;

// The JVM never changes a list, but replaces and frees it when a thread starts or ends.
std::vector<uint64_t> read_thread_list(const VmReader& vm) {
  const auto current = [&] { return vm.global("ThreadsSMRSupport::_java_thread_list"); };
  std::vector<uint64_t> threads;
  for (int reads = 0; reads < max_thread_list_reads; ++reads) {
    const uint64_t list = current();
    threads.resize(std::min(vm.field<uint32_t>(list, "ThreadsList::_length"), max_java_threads));
    const bool is_read = vm.memory.read(vm.field(list, "ThreadsList::_threads"),
                                        std::as_writable_bytes(std::span(threads)));
    if (!is_read) threads.clear();
    vm.memory.forget();
    if (current() == list) break;
  }
  return threads;
}

}  // namespace

JavaThreads::JavaThreads(const VmReader& vm) : vm_(vm) {
  for (const uint64_t thread : read_thread_list(vm)) {
    const uint64_t native =
        vm.field(thread, vm.either("Thread::_osthread", "JavaThread::_osthread"));
    const auto tid = vm.field<uint32_t>(native, "OSThread::_thread_id");
    if (tid == 0 || !tids_.emplace(thread, tid).second) continue;
    by_stack_end_[vm.field(thread, "JavaThread::_stack_base")] = thread;
    by_owner_id_[vm.field(thread, "JavaThread::_monitor_owner_id")] = thread;
    if (!lock_stack_of(thread).empty()) lockers_.push_back(thread);
  }
}

uint64_t JavaThreads::with_stack_at(uint64_t address) const {
  const auto found = by_stack_end_.upper_bound(address);
  if (found == by_stack_end_.end()) return 0;
  const auto [end, thread] = *found;
  return end - address <= vm_.field(thread, "JavaThread::_stack_size") ? thread : 0;
}

uint64_t JavaThreads::with_owner_id(uint64_t id) const {
  const auto found = by_owner_id_.find(id);
  const bool still_has_it = found != by_owner_id_.end() &&
                            vm_.field(found->second, "JavaThread::_monitor_owner_id") == id;
  return still_has_it ? found->second : 0;
}

std::vector<uint64_t> JavaThreads::lock_stack_of(uint64_t thread) const {
  const uint64_t stack = vm_.inside(thread, "JavaThread::_lock_stack");
  const uint64_t first = vm_.inside(stack, "LockStack::_base[0]");
  // The top is an offset into the thread.
  const uint64_t count =
      (thread + vm_.field<uint32_t>(stack, "LockStack::_top") - first) / sizeof(uint64_t);
  std::vector<uint64_t> entries;
  if (first == 0 || count > max_lock_stack_entries) return entries;
  for (uint64_t index = 0; index < count; ++index) {
    entries.push_back(first + index * sizeof(uint64_t));
  }
  return entries;
}

}  // namespace pfx
