#include "pfx/symbols/unwinder.hpp"

#include "pfx/records/layout.hpp"
#include "pfx/symbols/arm_prologue.hpp"
#include "pfx/symbols/code_patterns.hpp"
#include "pfx/symbols/runtime.hpp"

namespace pfx {
namespace {

constexpr uint64_t largest_frame_bytes = 1 << 20;
constexpr uint64_t largest_signal_frame_bytes = 32 << 10;
constexpr uint64_t arm_prologue_bytes = 48;
// Pointer authentication signs a return address in the bits above the kernel's width of address,
// which is one of these.
constexpr int aarch64_address_bits[] = {48, 47, 42, 39, 36};
// In aarch64's signal frame, x0 follows the siginfo, the head of the ucontext and a fault address.
constexpr uint64_t aarch64_signal_registers = 128 + 176 + 8;

bool is_signal_frame(const UnwindRule& rule) {
  if (const auto* cfi = std::get_if<CfiRule>(&rule)) return cfi->is_signal_frame();
  if (const auto* exidx = std::get_if<ExidxRule>(&rule)) return exidx->is_signal_frame();
  return std::holds_alternative<SignalReturnRule>(rule);
}

// A frame is in the call before its return address, which may be the last of its function. Only a
// frame that a signal interrupted is at its very address.
Site& site_at(const Region& region, uint64_t pc, bool was_interrupted, const Cpu& cpu) {
  const uint64_t offset = pc - region.start + region.offset;
  const auto [entry, is_new] = region.file->sites.try_emplace(offset * 2 + was_interrupted);
  Site& site = entry->second;
  const auto address = is_new ? region.linked_address(pc) : std::nullopt;
  if (!address) return site;
  site.address = was_interrupted ? *address : *address - 1;
  if (region.module()->file().machine() != cpu.machine) return site;
  site.rule = region.module()->unwind_rule(site.address);
  site.is_signal_frame = is_signal_frame(site.rule);
  // Most trampolines' tables begin a byte early for this reason, but not all.
  if (!site.is_signal_frame && !follows_call(region.module()->file(), *address)) {
    if (UnwindRule rule = region.module()->unwind_rule(*address); is_signal_frame(rule)) {
      site = {.rule = std::move(rule), .address = *address, .is_signal_frame = true};
    } else if (!was_interrupted && region.module()->function_start(*address) == *address) {
      // makecontext has its function "return" to the start of another.
      site = {.address = *address, .starts_context = true};
    }
  }
  return site;
}

class Walk {
 public:
  Walk(const StackSample& sample, std::span<Runtime* const> runtimes)
      : sample_(sample),
        runtimes_(runtimes),
        registers_(sample.registers),
        cpu_(*registers_.cpu),
        stack_(sample.stack),
        space_(sample.space) {}

  Step run(std::vector<RawFrame>& frames) {
    bool was_interrupted = pfx::was_interrupted(sample_.header);
    bool may_be_leaf = true, has_left_stack = false;
    while (frames.size() < max_stack_depth) {
      const RawFrame frame = frames.emplace_back(locate(was_interrupted));
      const Registers callee = registers_;
      is_in_syscall_ = frames.size() == 1 && !was_interrupted;
      const std::optional<Step> by_runtime = frame.site ? std::nullopt : ask_runtimes(frames);
      const Step step = by_runtime ? *by_runtime : leave(frame, may_be_leaf);
      if (step == Step::beyond_copy && has_left_stack) return Step::unreadable;
      if (step != Step::caller) return step;
      was_interrupted = frame.site && frame.site->is_signal_frame;
      has_left_stack |=
          was_interrupted && registers_.sp() - callee.sp() > largest_signal_frame_bytes;
      if (code_address(registers_.pc) == 0 && !was_interrupted) {
        return registers_.sp() > stack_.first_hole ? Step::unreadable : Step::outermost;
      }
      may_be_leaf = was_interrupted || (cpu_.machine == EM_386 && frames.size() == 1 &&
                                        frame.site && frame.region->file->is_vdso);
      const bool advanced = registers_.sp() > callee.sp() ||
                            (registers_.sp() == callee.sp() && registers_.pc != callee.pc);
      if (!advanced && !was_interrupted) return Step::unknown;
    }
    return Step::caller;
  }

 private:
  uint64_t code_address(uint64_t pc) const {
    if (cpu_.machine == EM_AARCH64) {
      const auto low = [pc](int bits) { return pc & ((uint64_t{1} << bits) - 1); };
      for (const int bits : aarch64_address_bits) {
        if (space_.find(low(bits) - 1)) return low(bits);
      }
      return low(aarch64_address_bits[0]);
    }
    return cpu_.machine == EM_ARM ? pc & ~uint64_t{1} : pc;
  }

  RawFrame locate(bool was_interrupted) const {
    RawFrame frame{code_address(registers_.pc), cpu_.machine == EM_ARM && (registers_.pc & 1)};
    frame.sp = registers_.sp();
    frame.was_interrupted = was_interrupted;
    frame.is_sampled = is_of_tick(sample_.header);
    frame.region = space_.find(frame.instruction());
    // A file that is not ELF, such as a memfd, holds generated code.
    const MappedFile* file = frame.region ? frame.region->file.get() : nullptr;
    if (file && (file->module || !file->path.starts_with("/memfd:"))) {
      frame.site = &site_at(*frame.region, frame.pc, was_interrupted, cpu_);
    }
    return frame;
  }

  std::optional<Step> ask_runtimes(std::vector<RawFrame>& frames) {
    for (Runtime* runtime : runtimes_) {
      if (const auto step = runtime->leave_generated(sample_, registers_, frames)) {
        lacks_stack_pointer_ = false;
        return step;
      }
    }
    return std::nullopt;
  }

  std::optional<Step> ask_about_framing(const RawFrame& frame) {
    if (!frame.was_interrupted) return std::nullopt;
    for (Runtime* runtime : runtimes_) {
      const Runtime::Framing framing = runtime->leave_frameless(sample_, frame, registers_);
      if (framing == Runtime::Framing::untold) continue;
      lacks_stack_pointer_ = cpu_.machine == EM_AARCH64;
      return framing == Runtime::Framing::left ? Step::caller : leave_by_frame_pointer();
    }
    return std::nullopt;
  }

  Step leave(const RawFrame& frame, bool may_be_leaf) {
    const bool lacks_stack_pointer = std::exchange(lacks_stack_pointer_, false);
    if (!frame.region) return may_be_leaf && leave_stray_call(frame) ? Step::caller : Step::unknown;
    if (frame.site && frame.site->starts_context) return Step::outermost;
    if (!frame.site) return guess(frame, may_be_leaf, true);
    const UnwindRule& rule = frame.site->rule;
    if (const auto* cfi = std::get_if<CfiRule>(&rule)) {
      if (lacks_stack_pointer) cfi->derive_stack_pointer(registers_);
      return cfi->apply(registers_, stack_);
    }
    if (const auto* exidx = std::get_if<ExidxRule>(&rule)) return exidx->apply(registers_, stack_);
    if (const auto* go = std::get_if<GoRule>(&rule)) return leave_go(*go);
    if (std::holds_alternative<SignalReturnRule>(rule)) return leave_aarch64_signal();
    Module* module = frame.region->module();
    if (!module || module->is_incomplete()) return Step::unknown;
    const Step step = guess(frame, may_be_leaf, std::holds_alternative<FramePointerRule>(rule));
    if (step == Step::caller) return step;
    return module->starts_thread(frame.site->address, may_be_leaf) ? Step::outermost : step;
  }

  Step leave_go(const GoRule& rule) {
    const Step step = rule.apply(registers_, stack_, is_in_syscall_);
    const uint64_t pc = code_address(registers_.pc);
    return step == Step::caller && pc != 0 && !space_.find(pc - 1) ? Step::unknown : step;
  }

  // A call through a bad pointer faults before its target has touched the stack.
  bool leave_stray_call(const RawFrame& frame) {
    if (cpu_.machine == EM_X86_64 || cpu_.machine == EM_386) return leave_by_stack_top();
    const uint64_t link = registers_.value[cpu_.return_address];
    if (link == frame.pc || !is_return_address(link, false)) return false;
    registers_.pc = link;
    return true;
  }

  Step leave_aarch64_signal() {
    const uint64_t saved = registers_.sp() + aarch64_signal_registers;
    const auto pc = stack_.read(saved + size_t{8} * cpu_.register_count, 8);
    if (!pc) return Step::beyond_copy;
    for (size_t number = 0; number < cpu_.register_count; ++number) {
      registers_.value[number] = stack_.read(saved + 8 * number, 8).value_or(0);
    }
    registers_.pc = *pc;
    return Step::caller;
  }

  // Without tables, a caller is believed only if a call instruction comes before its address.
  bool is_return_address(uint64_t word, bool may_be_generated) const {
    const uint64_t pc = code_address(word);
    const Region* region = space_.find(pc - 1);
    if (!region) return false;
    const auto address = region->linked_address(pc);
    return address ? follows_call(region->module()->file(), *address) : may_be_generated;
  }

  Step guess(const RawFrame& frame, bool may_be_leaf, bool keeps_frame_pointer) {
    if (cpu_.machine == EM_ARM) return leave_by_prologue(frame, may_be_leaf);
    if (const auto step = keeps_frame_pointer ? ask_about_framing(frame) : std::nullopt)
      return *step;
    // The top of a finished frame may hold return addresses that earlier calls left there.
    if (keeps_frame_pointer && has_finished_i386_frame(frame)) return leave_by_frame_pointer();
    if (may_be_leaf && (cpu_.machine == EM_AARCH64 ? leave_by_link(frame) : leave_by_stack_top())) {
      return Step::caller;
    }
    return keeps_frame_pointer ? leave_by_frame_pointer() : Step::unknown;
  }

  bool has_finished_i386_frame(const RawFrame& frame) const {
    Module* module = cpu_.machine == EM_386 && frame.site ? frame.region->module() : nullptr;
    const Symbol* function = module ? module->symbols().find(frame.site->address) : nullptr;
    return function && is_between_i386_prologue_and_return(module->file(), function->address,
                                                           frame.site->address);
  }

  Step leave_by_prologue(const RawFrame& frame, bool may_be_leaf) {
    Module* module = frame.region->module();
    const Symbol* function = module ? module->symbols().find(frame.site->address) : nullptr;
    if (!function) return Step::unknown;
    const uint64_t size = std::min(frame.site->address + 1 - function->address, arm_prologue_bytes);
    const ExidxRule rule =
        rule_from_prologue(module->file().read(function->address, size), frame.is_thumb);
    Registers caller = registers_;
    // A function that has made a call must have saved its link register.
    if (!may_be_leaf) caller.value[cpu_.return_address] = 0;
    if (rule.apply(caller, stack_) != Step::caller || !is_return_address(caller.pc, false)) {
      return Step::unknown;
    }
    registers_ = caller;
    return Step::caller;
  }

  // glibc's clone has no tables at its syscall; on i386 it has pushed three registers by then.
  bool leave_by_stack_top() {
    const uint64_t words = cpu_.machine == EM_386 ? 4 : 1;
    for (uint64_t index = 0; index < words; ++index) {
      const uint64_t slot = registers_.sp() + index * cpu_.word_size;
      const auto word = stack_.read(slot, cpu_.word_size);
      if (!word || !is_return_address(*word, false)) continue;
      registers_.pc = *word;
      registers_.sp() = slot + cpu_.word_size;
      return true;
    }
    return false;
  }

  bool leave_by_link(const RawFrame& frame) {
    const uint64_t link = code_address(registers_.value[cpu_.return_address]);
    const bool is_saved = code_address(stack_.read(registers_.fp() + 8, 8).value_or(0)) == link;
    if (is_saved || !is_return_address(link, true)) return false;
    // After a call of its own, a function's link register points into itself.
    if (const auto linked = frame.site ? frame.region->linked_address(link - 1) : std::nullopt) {
      const SymbolTable& symbols = frame.region->module()->symbols();
      const Symbol* function = symbols.find(frame.site->address);
      if (function && function == symbols.find(*linked)) return false;
    }
    registers_.pc = link;
    lacks_stack_pointer_ = true;
    return true;
  }

  Step leave_by_frame_pointer() {
    const uint64_t record = registers_.fp();
    if (record < registers_.sp() || record % cpu_.word_size != 0) return Step::unknown;
    const auto previous = stack_.read(record, cpu_.word_size);
    const auto pc = stack_.read(record + cpu_.word_size, cpu_.word_size);
    // Code that keeps no frame pointer leaves anything in that register.
    if (!pc && record - registers_.sp() < largest_frame_bytes) return Step::beyond_copy;
    if (!previous || !pc || !is_return_address(*pc, true)) return Step::unknown;
    registers_.value[cpu_.frame_pointer] = *previous;
    registers_.sp() = record + uint64_t{2} * cpu_.word_size;
    registers_.pc = *pc;
    lacks_stack_pointer_ = cpu_.machine == EM_AARCH64;
    return Step::caller;
  }

  const StackSample& sample_;
  std::span<Runtime* const> runtimes_;
  Registers registers_;
  const Cpu& cpu_;
  const StackCopy& stack_;
  const AddressSpace& space_;
  bool lacks_stack_pointer_ = false;
  bool is_in_syscall_ = false;
};

}  // namespace

Step unwind(const StackSample& sample, std::span<Runtime* const> runtimes,
            std::vector<RawFrame>& frames) {
  frames.clear();
  const Step end = Walk(sample, runtimes).run(frames);
  for (Runtime* runtime : runtimes) runtime->add_frames(sample, frames);
  return end;
}

}  // namespace pfx
