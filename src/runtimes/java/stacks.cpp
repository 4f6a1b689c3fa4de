#include "pfx/runtimes/java/stacks.hpp"

#include <elf.h>

#include <utility>

#include "pfx/records/layout.hpp"

namespace pfx {
namespace {

// Where the interpreter keeps things, in words below its frame pointer. No table has most of them.
struct InterpreterFrame {
  uint64_t callers_sp, method, pool_cache, bytecode;
  uint8_t bytecode_register;  // which is saved to the frame before each call
};
constexpr InterpreterFrame x86_64_interpreter{1, 3, 6, 8, 13};
constexpr InterpreterFrame aarch64_interpreter{1, 3, 7, 9, 22};

constexpr uint64_t unsigned_address_mask = (uint64_t{1} << 48) - 1;

}  // namespace

// Each frame ends with its caller's frame pointer and the return address. Only the interpreter and
// some stubs keep a pointer to that pair; compiled code uses the register for anything.
class JavaStacks::Walk {
 public:
  Walk(JavaStacks& jvm, const StackSample& sample, std::optional<uint64_t> time_ns,
       Registers& registers, std::vector<RawFrame>& frames)
      : jvm_(jvm),
        sample_(sample),
        registers_(registers),
        frames_(frames),
        is_arm_(registers.cpu->machine == EM_AARCH64),
        time_ns_(time_ns) {
    registers_.pc = frames.back().pc;
    frames.pop_back();
    const Site* const callee = frames.empty() ? nullptr : frames.back().site;
    was_interrupted_ =
        frames.empty() ? was_interrupted(sample.header) : callee && callee->is_signal_frame;
    // On aarch64, C2 pushes a pair with the return address before it calls native code.
    if (is_arm_ && !was_interrupted_ && word(registers_.sp() + 8) == registers_.pc)
      registers_.sp() += 16;
  }

  Step run() {
    while (frames_.size() < max_stack_depth) {
      const uint64_t callee_sp = registers_.sp();
      const Step step = leave_frame();
      if (step != Step::caller || has_left_java_) return step;
      // Java is called only through an entry stub, so anything else means that a step went wrong.
      const bool has_advanced = registers_.sp() > callee_sp || was_interrupted_;
      if (!has_advanced || !jvm_.code_.holds(registers_.pc)) return give_up();
      was_interrupted_ = false;
    }
    return Step::caller;
  }

 private:
  std::optional<uint64_t> word(uint64_t address) const { return sample_.stack.read(address, 8); }

  void add(uint32_t id) {
    if (id == jvm_.unknown_frame_ && !frames_.empty() && frames_.back().id == id) return;
    frames_.push_back({.pc = registers_.pc, .sp = registers_.sp(), .id = id});
  }

  Step give_up(Step why = Step::unknown) {
    add(jvm_.unknown_frame_);
    return why;
  }

  const CodeSite* find_site() {
    const CodeSite* const site = jvm_.code_.find(registers_.pc, was_interrupted_, time_ns_);
    if (!site || site->kind != CodeSite::deoptimized) return site;
    const uint32_t compile_id = site->compile_id;
    const uint64_t pc = word(registers_.sp() + site->original_pc_offset).value_or(0);
    const CodeSite* const original =
        jvm_.code_.holds(pc) ? jvm_.code_.find(pc, false, time_ns_) : nullptr;
    return original && original->compile_id == compile_id ? original : nullptr;
  }

  Step leave_frame() {
    const bool follows_unsure_step = std::exchange(is_step_unsure_, false);
    const bool calls_method = std::exchange(has_left_method_, true);
    if (jvm_.code_.is_interpreter(registers_.pc)) return leave_interpreted(follows_unsure_step);
    const CodeSite* const site = find_site();
    if (!site) return give_up(Step::unreadable);
    has_left_method_ = site->compile_id != 0 || site->kind == CodeSite::interpreted;
    if (site->kind == CodeSite::undescribed) {
      // Every call of a method is described, so this is other code than the stack was copied with.
      if (follows_unsure_step || calls_method) return give_up();
      add(jvm_.unknown_frame_);  // for whatever was inlined there
      is_step_unsure_ = true;
    }
    for (const uint32_t id : site->frame_ids) add(id);
    switch (site->kind) {
      case CodeSite::interpreted:
        return leave_interpreted(follows_unsure_step);
      case CodeSite::undescribed:
      case CodeSite::sized:
        return leave_by_pair(registers_.sp() + site->frame_bytes - 16);
      case CodeSite::unbuilt:
        return leave_unbuilt();
      case CodeSite::routine:
        add(jvm_.unknown_frame_);
        is_step_unsure_ = true;
        [[fallthrough]];
      case CodeSite::native:
      case CodeSite::entry:
        has_left_java_ = site->kind == CodeSite::entry;
        return leave_by_pair(registers_.fp());
      case CodeSite::dead_end:
        return Step::unknown;
      case CodeSite::deoptimized:
        break;
    }
    return give_up();
  }

  Step leave_interpreted(bool follows_unsure_step) {
    const InterpreterFrame& layout = is_arm_ ? aarch64_interpreter : x86_64_interpreter;
    const uint64_t fp = registers_.fp();
    if (fp < registers_.sp() + layout.bytecode * 8) return give_up();
    if (!word(fp)) return was_interrupted_ || follows_unsure_step ? give_up() : Step::beyond_copy;
    const auto slot = [&](uint64_t index) { return word(fp - index * 8).value_or(0); };

    JavaMethod* const method = jvm_.methods_.find(slot(layout.method), time_ns_);
    const uint64_t bytecode =
        was_interrupted_ ? registers_.value[layout.bytecode_register] : slot(layout.bytecode);
    if (method && method->pool_cache == slot(layout.pool_cache) &&
        (bytecode - method->code < method->code_size || (method->is_native && !was_interrupted_))) {
      const auto index = static_cast<uint32_t>(bytecode - method->code);
      if (!method->is_hidden) add(jvm_.methods_.frame_of(*method, index, false));
    } else if (was_interrupted_ || follows_unsure_step) {
      return give_up();  // the frame pointer may be some other frame's
    } else {
      add(jvm_.unknown_frame_);
    }
    const Step step = leave_by_pair(fp);
    // A compiled caller's frame has been extended for the arguments.
    if (step == Step::caller) registers_.sp() = slot(layout.callers_sp);
    return step;
  }

  Step leave_unbuilt() {
    const auto pc =
        is_arm_ ? registers_.value[registers_.cpu->return_address] : word(registers_.sp());
    if (!pc) return Step::beyond_copy;
    registers_.pc = *pc & unsigned_address_mask;
    registers_.sp() += is_arm_ ? 0 : 8;
    return Step::caller;
  }

  Step leave_by_pair(uint64_t pair) {
    if (pair < registers_.sp()) return give_up();
    const auto fp = word(pair), pc = word(pair + 8);
    if (!fp || !pc) return Step::beyond_copy;
    registers_.value[registers_.cpu->frame_pointer] = *fp;
    registers_.pc = *pc & unsigned_address_mask;
    registers_.sp() = pair + 16;
    return Step::caller;
  }

  JavaStacks& jvm_;
  const StackSample& sample_;
  Registers& registers_;
  std::vector<RawFrame>& frames_;
  const bool is_arm_;
  const std::optional<uint64_t> time_ns_;  // as for DatedCache::find()
  bool was_interrupted_ = false;
  bool is_step_unsure_ = false;   // the frame that was just left may not have been whole
  bool has_left_method_ = false;  // and not a stub or native code
  bool has_left_java_ = false;
};

JavaStacks::JavaStacks(VmFields& fields, FrameWriter& frames, uint16_t machine)
    : watch_(fields),
      methods_(fields, watch_, frames),
      code_(fields, watch_, methods_, frames, machine),
      unknown_frame_(frames.in_language({java_language_name})) {}

std::optional<Step> JavaStacks::leave(const StackSample& sample, bool is_still_there,
                                      Registers& registers, std::vector<RawFrame>& frames) {
  if (!code_.holds(frames.back().pc)) return std::nullopt;
  watch_.catch_up(sample.header.time_ns);
  const auto time_ns =
      is_still_there ? std::nullopt : std::optional<uint64_t>(sample.header.time_ns);
  return Walk(*this, sample, time_ns, registers, frames).run();
}

}  // namespace pfx
