#include "pfx/runtimes/go/goroutines.hpp"

#include <algorithm>
#include <chrono>
#include <set>

#include "pfx/runtimes/go/traceback.hpp"

namespace pfx {
namespace {

constexpr uint64_t max_goroutines = 1 << 20;
constexpr uint64_t max_plausible_goroutines = uint64_t{1} << 32;
constexpr size_t max_go_stack_bytes = 64 << 20;  // of the different stacks' frame ids
constexpr auto longest_go_listing = std::chrono::seconds(10);
// A large batch takes fewer requests. A small one leaves its goroutines less time to move, so it
// is for those that did.
constexpr std::array<size_t, 5> go_batch_sizes{2048, 128, 8, 1, 1};
constexpr uint32_t being_scanned = 0x1000;  // a bit of the status, set by the garbage collector

// What changes whenever a goroutine runs, or its stack is moved.
struct GoroutineState {
  bool operator==(const GoroutineState&) const = default;

  uint64_t id = 0;
  uint32_t status = 0;
  uint8_t wait_reason = 0;
  uint8_t times_descheduled = 0;
  GoContext context;
};

struct Goroutine {
  uint64_t address = 0;
  bool was_read = false;
  GoroutineState state;
  uint64_t waiting_since_ns = 0;
  uint64_t creator_pc = 0;
  uint64_t start_pc = 0;
  const GoStack* stack = nullptr;  // null until it has been read, and once it is in doubt
};

std::optional<std::vector<uint64_t>> read_goroutine_list(const RuntimeHost& host,
                                                         const GoLayout& layout,
                                                         uint64_t& unlisted) {
  ProcessMemory& memory = host.memory;
  const auto variable = [&](uint64_t address) {
    memory.forget();
    return memory.value<uint64_t>(address + host.load_bias);
  };
  // The runtime sets the length after the pointer, and frees an array that it has outgrown.
  for (int attempt = 0; attempt < 4; ++attempt) {
    const std::optional<uint64_t> length = variable(layout.list_length);
    const std::optional<uint64_t> list = variable(layout.list);
    if (!length || !list || *length > max_plausible_goroutines) break;
    std::vector<uint64_t> addresses(std::min(*length, max_goroutines));
    if (!memory.read(*list, std::as_writable_bytes(std::span(addresses)))) continue;
    if (variable(layout.list) != list) continue;
    unlisted = *length - addresses.size();
    return addresses;
  }
  return std::nullopt;
}

class GoroutineLister {
 public:
  GoroutineLister(const RuntimeHost& host, const GoLayout& layout,
                  const std::function<void(const Fiber&)>& visit)
      : memory_(host.memory),
        layout_(layout),
        visit_(visit),
        traceback_(host, layout.wrapper_kind),
        unknown_(traceback_.unknown_stack()) {}

  // Returns how many it has left out.
  uint64_t list(std::span<const uint64_t> addresses) {
    std::vector<Goroutine> pending;
    pending.reserve(addresses.size());
    for (const uint64_t address : addresses) pending.push_back({address});
    std::ranges::sort(pending, {}, &Goroutine::address);
    for (const size_t size : go_batch_sizes) {
      std::vector<Goroutine> moving;
      for (size_t first = 0; first < pending.size(); first += size) {
        const auto batch =
            std::span(pending).subspan(first, std::min(size, pending.size() - first));
        look_at(batch, moving);
      }
      pending = std::move(moving);
    }
    const size_t unread =
        std::erase_if(pending, [](const Goroutine& each) { return !each.was_read; });
    for (const Goroutine& goroutine : pending) show(goroutine, unknown_);
    return unread;
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Goroutines = std::vector<Goroutine*>;

  static std::string_view word_of(const std::vector<std::string>& words, size_t index) {
    return index < words.size() ? std::string_view(words[index]) : "";
  }
  std::string_view status_of(const Goroutine& goroutine) const {
    return word_of(layout_.statuses, goroutine.state.status);
  }
  // The list keeps those that have ended, and those set aside for threads that C may start.
  bool is_alive(const Goroutine& goroutine) const {
    const std::string_view status = status_of(goroutine);
    return status != "dead" && status != "waiting for cgo callback";
  }
  bool is_parked(const Goroutine& goroutine) const {
    return status_of(goroutine) == "waiting" || status_of(goroutine) == "leaked";
  }
  bool has_saved_context(const Goroutine& goroutine) const {
    return status_of(goroutine) != "running" && status_of(goroutine) != "copystack";
  }
  bool is_late() const { return Clock::now() > deadline_; }

  // Nothing if it could not be read, or is not a goroutine.
  std::optional<Goroutine> parse(uint64_t address, Bytes bytes) const {
    if (bytes.empty()) return std::nullopt;
    const GoLayout::Fields& at = layout_.fields;
    const auto word = [&](uint64_t offset) { return load<uint64_t>(bytes_after(bytes, offset)); };
    const bool is_in_syscall = word(at.syscall_sp) != 0;
    const Goroutine found{
        .address = address,
        .was_read = true,
        .state = {.id = word(at.id),
                  .status = static_cast<uint32_t>(word(at.status)) & ~being_scanned,
                  .wait_reason = static_cast<uint8_t>(word(at.wait_reason)),
                  .times_descheduled = static_cast<uint8_t>(word(at.times_descheduled)),
                  .context = {.pc = word(is_in_syscall ? at.syscall_pc : at.saved_pc),
                              .sp = word(is_in_syscall ? at.syscall_sp : at.saved_sp),
                              .lr = is_in_syscall ? 0 : word(at.saved_lr),
                              .outermost_sp = word(at.outermost_sp),
                              .is_in_syscall = is_in_syscall}},
        .waiting_since_ns = word(at.waiting_since),
        .creator_pc = word(at.creator_pc),
        .start_pc = word(at.start_pc)};
    if (is_alive(found) && word(at.self) != address) return std::nullopt;
    return found;
  }

  // Calls visit(goroutine, now) for each, with what it is now.
  template <typename Visit>
  void read_again(const Goroutines& goroutines, const Visit& visit) {
    std::vector<MemoryRange> ranges;
    ranges.reserve(goroutines.size());
    for (const Goroutine* each : goroutines)
      ranges.push_back({each->address, layout_.goroutine_bytes});
    memory_.read_each(ranges, [&](size_t index, Bytes bytes) {
      visit(*goroutines[index], parse(ranges[index].address, bytes));
    });
  }

  // Calls visit(goroutine, stack) for each. The stack is null if time or room has run out.
  template <typename Visit>
  void walk_stacks(Goroutines goroutines, const Visit& visit) {
    std::ranges::sort(goroutines, {}, [](const Goroutine* each) { return each->state.context.sp; });
    std::vector<MemoryRange> ranges;
    ranges.reserve(goroutines.size());
    for (const Goroutine* each : goroutines) {
      const GoContext& context = each->state.context;
      ranges.push_back({context.sp, std::min(context.outermost_sp - context.sp, max_range_bytes)});
    }
    memory_.forget();
    memory_.read_each(ranges, [&](size_t index, Bytes copy) {
      Goroutine& goroutine = *goroutines[index];
      visit(goroutine, is_late() ? nullptr : keep(traceback_.walk(goroutine.state.context, copy)));
    });
  }

  const GoStack* keep(GoStack stack) {
    if (const auto known = stacks_.find(stack); known != stacks_.end()) return &*known;
    if (stack_bytes_ > max_go_stack_bytes) return nullptr;
    stack_bytes_ += sizeof stack + stack.frames.capacity() * sizeof(uint32_t);
    return &*stacks_.insert(std::move(stack)).first;
  }

  void read_stacks(const Goroutines& stopped) {
    walk_stacks(stopped,
                [](Goroutine& goroutine, const GoStack* stack) { goroutine.stack = stack; });
    const auto drop_if_moved = [](Goroutine& goroutine, const std::optional<Goroutine>& now) {
      if (!now || now->state != goroutine.state) goroutine.stack = nullptr;
    };
    read_again(stopped, drop_if_moved);
    // The runtime does not count every return from a syscall, so such a stack is read twice.
    Goroutines in_syscalls = stopped;
    std::erase_if(in_syscalls,
                  [](const Goroutine* each) { return !each->state.context.is_in_syscall; });
    walk_stacks(std::move(in_syscalls), [](Goroutine& goroutine, const GoStack* stack) {
      if (stack != goroutine.stack) goroutine.stack = nullptr;
    });
    // Its count has only eight bits, and may have come round to the same value.
    read_again(stopped, drop_if_moved);
  }

  // Shows those of the batch that hold still, and adds the others that may be alive to `moving`.
  void look_at(std::span<Goroutine> batch, std::vector<Goroutine>& moving) {
    now_ns_ = std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
    if (!is_late()) {
      Goroutines all, stopped;
      for (Goroutine& goroutine : batch) all.push_back(&goroutine);
      read_again(all, [&](Goroutine& goroutine, const std::optional<Goroutine>& now) {
        if (now) goroutine = *now;
        if (now && is_alive(goroutine) && has_saved_context(goroutine))
          stopped.push_back(&goroutine);
      });
      read_stacks(stopped);
    }
    for (const Goroutine& goroutine : batch) {
      if (goroutine.stack) show(goroutine, *goroutine.stack);
      if (!goroutine.stack && is_alive(goroutine)) moving.push_back(goroutine);
    }
  }

  void show(const Goroutine& goroutine, const GoStack& stack) {
    const std::string_view reason = word_of(layout_.wait_reasons, goroutine.state.wait_reason);
    // The garbage collector notes the time when it first finds a goroutine waiting.
    const bool has_waited = (is_parked(goroutine) || status_of(goroutine) == "syscall") &&
                            goroutine.waiting_since_ns != 0 && goroutine.waiting_since_ns < now_ns_;
    visit_({.kind = "goroutine",
            .id = goroutine.state.id,
            .wait_reason = is_parked(goroutine) && !reason.empty() ? reason : status_of(goroutine),
            .waited_ns = has_waited ? now_ns_ - goroutine.waiting_since_ns : 0,
            .is_runtimes_own =
                !stack.leaves_runtime && traceback_.is_runtimes_entry(goroutine.start_pc),
            .frames = stack.frames,
            .created_by = traceback_.creator(goroutine.creator_pc)});
  }

  ProcessMemory& memory_;
  const GoLayout& layout_;
  const std::function<void(const Fiber&)>& visit_;
  const Clock::time_point deadline_ = Clock::now() + longest_go_listing;
  GoTraceback traceback_;
  const GoStack unknown_;
  std::set<GoStack> stacks_;
  size_t stack_bytes_ = 0;
  uint64_t now_ns_ = 0;  // when the latest batch began
};

}  // namespace

std::optional<uint64_t> list_goroutines(const RuntimeHost& host, const GoLayout& layout,
                                        const std::function<void(const Fiber&)>& visit) {
  uint64_t unlisted = 0;
  const auto addresses = read_goroutine_list(host, layout, unlisted);
  if (!addresses) return std::nullopt;
  unlisted += GoroutineLister(host, layout, visit).list(*addresses);
  host.memory.forget();
  return unlisted;
}

}  // namespace pfx
