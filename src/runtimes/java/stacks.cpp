#include "pfx/runtimes/java/stacks.hpp"

#include <elf.h>

#include <array>
#include <utility>

#include "pfx/records/layout.hpp"

namespace pfx {
namespace {

// Where the interpreter keeps things, in words below its frame pointer. No table has most of them.
struct InterpreterFrame {
  uint64_t callers_sp, sp_at_call, method, pool_cache, bytecode;
  uint8_t bytecode_register;  // which is saved to the frame before each call
  // These hold the caller's stack pointer while a method is entered or left.
  std::array<uint8_t, 3> callers_sp_registers;
};
constexpr InterpreterFrame x86_64_interpreter{1, 2, 3, 6, 8, 13, {13, 3, 3}};
constexpr InterpreterFrame aarch64_interpreter{1, 2, 3, 7, 9, 22, {13, 19, 20}};
// x86's interpreter moves a return address through these: rax on the way in, and r13 out.
constexpr uint8_t x86_return_registers[] = {0, 13};

constexpr size_t frames_to_confirm_a_caller = 3;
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
    is_of_tick_ = is_of_tick(sample.header);
    if (frames.empty() && was_interrupted(sample.header)) {
      stop_ = is_of_tick_ ? FrameStop::tick : FrameStop::signal;
    } else if (callee && callee->is_signal_frame) {
      stop_ = FrameStop::signal;
    }
    // On aarch64, C2 pushes a pair with the return address before it calls native code.
    if (is_arm_ && stop_ == FrameStop::call && word(registers_.sp() + 8) == registers_.pc)
      registers_.sp() += 16;
  }

  Step run(size_t max_steps = SIZE_MAX) {
    for (size_t steps = 0; steps < max_steps && frames_.size() < max_stack_depth; ++steps) {
      const uint64_t callee_sp = registers_.sp();
      const Step step = leave_frame();
      if (step != Step::caller || has_left_java_) return step;
      // Java is called only through an entry stub, so anything else means that a step went wrong.
      const bool has_advanced = registers_.sp() > callee_sp || stop_ != FrameStop::call;
      if (!has_advanced || !jvm_.code_.holds(registers_.pc)) return give_up();
      stop_ = FrameStop::call;
    }
    return Step::caller;
  }

 private:
  // A trial of whether the stack goes on from these registers.
  Walk(const Walk& walk, Registers& caller, std::vector<RawFrame>& frames)
      : jvm_(walk.jvm_),
        sample_(walk.sample_),
        registers_(caller),
        frames_(frames),
        is_arm_(walk.is_arm_),
        time_ns_(walk.time_ns_),
        is_of_tick_(true),
        has_left_method_(walk.has_left_method_) {}

  const InterpreterFrame& layout() const {
    return is_arm_ ? aarch64_interpreter : x86_64_interpreter;
  }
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
    const CodeSite* const site = jvm_.code_.find(registers_.pc, stop_, time_ns_);
    if (!site || site->kind != CodeSite::deoptimized) return site;
    const uint32_t compile_id = site->compile_id;
    const uint64_t pc = word(registers_.sp() + site->original_pc_offset).value_or(0);
    const CodeSite* const original =
        jvm_.code_.holds(pc) ? jvm_.code_.find(pc, FrameStop::call, time_ns_) : nullptr;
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
      if (!is_of_tick_) add(jvm_.unknown_frame_);  // for whatever was inlined there
      is_step_unsure_ = true;
    }
    // A hidden method may be running any other, inlined.
    const bool lacks_scope = site->kind == CodeSite::undescribed || site->kind == CodeSite::running;
    if (is_of_tick_ && lacks_scope && site->frame_ids.empty()) add(jvm_.unknown_frame_);
    for (const uint32_t id : site->frame_ids) add(id);
    switch (site->kind) {
      case CodeSite::interpreted:
        return leave_interpreted(follows_unsure_step);
      case CodeSite::undescribed:
      case CodeSite::sized:
        return leave_by_pair(registers_.sp() + site->frame_bytes - 16);
      case CodeSite::running:
        return leave_running(site->progress, site->frame_bytes);
      case CodeSite::any_stub:
        return leave_any_stub(site->frame_bytes);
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

  uint64_t slot(uint64_t index) const { return word(registers_.fp() - index * 8).value_or(0); }

  bool has_room_for_interpreted_frame() const {
    return registers_.fp() >= registers_.sp() + layout().bytecode * 8;
  }

  // Null unless the frame pointer is that of an interpreted frame.
  JavaMethod* interpreted_method() const {
    if (!has_room_for_interpreted_frame()) return nullptr;
    JavaMethod* const method = jvm_.methods_.find(slot(layout().method), time_ns_);
    return method && method->pool_cache == slot(layout().pool_cache) ? method : nullptr;
  }

  Step leave_interpreted(bool follows_unsure_step) {
    if (stop_ == FrameStop::tick && !is_interpreted_frame_current()) return leave_between_methods();
    const bool is_unsure = stop_ != FrameStop::call || follows_unsure_step;
    if (!has_room_for_interpreted_frame()) return give_up();
    if (!word(registers_.fp())) return is_unsure ? give_up() : Step::beyond_copy;

    JavaMethod* const method = interpreted_method();
    const auto is_bytecode = [&](uint64_t address) {
      return method && address - method->code < method->code_size;
    };
    const uint64_t live = registers_.value[layout().bytecode_register];
    const bool is_live =
        stop_ == FrameStop::signal || (stop_ == FrameStop::tick && is_bytecode(live));
    const uint64_t bytecode = is_live ? live : slot(layout().bytecode);
    if (is_bytecode(bytecode) || (method && method->is_native && stop_ != FrameStop::signal)) {
      const auto index = static_cast<uint32_t>(bytecode - method->code);
      if (!method->is_hidden) add(jvm_.methods_.frame_of(*method, index, false));
    } else if (is_unsure) {
      return give_up();  // the frame pointer may be some other frame's
    } else {
      add(jvm_.unknown_frame_);
    }
    // A compiled caller's frame has been extended for the arguments.
    const uint64_t callers_sp = slot(layout().callers_sp);
    const Step step = leave_by_pair(registers_.fp());
    if (step == Step::caller) registers_.sp() = callers_sp;
    return step;
  }

  // A frame notes its stack pointer for as long as it calls a method. Compiled code may leave the
  // frame pointer alone, so such a frame counts only if no other has room below it.
  bool is_interpreted_frame_current() const {
    if (!interpreted_method()) return false;
    const uint64_t noted = slot(layout().sp_at_call);
    // Newer releases count it in words from the frame pointer.
    const uint64_t sp = static_cast<int64_t>(noted) < 0 ? registers_.fp() + noted * 8 : noted;
    return noted == 0 || sp - registers_.sp() <= 16;
  }

  // The interpreter is making or removing a frame, which counts for the caller.
  Step leave_between_methods() {
    const uint64_t fp = registers_.fp(), sp = registers_.sp();
    if (fp >= sp && !has_room_for_interpreted_frame()) {
      Registers caller = from_pair(fp);
      caller.sp() =
          fp == sp ? registers_.value[layout().callers_sp_registers[0]] : slot(layout().callers_sp);
      if (try_callers({caller})) return Step::caller;
    }
    return try_callers(callers_of_interpreter()) ? Step::caller : give_up();
  }

  std::vector<Registers> callers_of_interpreter() const {
    std::vector<Registers> callers;
    for (const uint8_t number : layout().callers_sp_registers) {
      Registers caller = from_call();
      caller.sp() = registers_.value[number];
      if (!word(caller.sp())) continue;
      callers.push_back(caller);
      for (const uint8_t holder : std::span(x86_return_registers).first(is_arm_ ? 0 : 2)) {
        caller.pc = registers_.value[holder];
        callers.push_back(caller);
      }
    }
    return callers;
  }

  Step leave_running(FrameProgress progress, uint64_t frame_bytes) {
    const uint64_t sp = registers_.sp();
    Registers caller = from_pair(progress == FrameProgress::pair ? sp : sp + frame_bytes - 16);
    if (progress == FrameProgress::absent) {
      caller = from_call();
    } else if (progress == FrameProgress::unlinked) {
      caller.value[caller.cpu->frame_pointer] = registers_.fp();
      if (is_arm_) caller.pc = from_call().pc;
    }
    if (stop_ == FrameStop::signal) {
      registers_ = caller;
      return Step::caller;
    }
    // x86's frames are aligned, so an odd word is a return address, or else is saved for a moment.
    const bool has_left = progress != FrameProgress::absent && sp % 16 != 0
                              ? try_callers({from_call(), from_pair(sp + frame_bytes - 8)})
                              : try_callers({caller});
    return has_left ? Step::caller : give_up();
  }

  // Stubs are written by hand, and have no frame, a frame pointer or a fixed size.
  Step leave_any_stub(uint64_t frame_bytes) {
    const uint64_t sp = registers_.sp();
    std::vector<Registers> callers{from_call(), from_pair(sp)};
    if (frame_bytes != 0) callers.push_back(from_pair(sp + frame_bytes - 16));
    if (!interpreted_method()) callers.push_back(from_pair(registers_.fp()));
    // An adapter between compiled and interpreted code moves the return address about.
    return try_callers(callers) || try_callers(callers_of_interpreter()) ? Step::caller : give_up();
  }

  // Steps to the caller from which the stack goes on, unless there are several.
  bool try_callers(const std::vector<Registers>& callers) {
    const Registers* found = nullptr;
    for (const Registers& caller : callers) {
      if ((found && found->pc == caller.pc) || !leads_on(caller)) continue;
      if (found) return false;
      found = &caller;
    }
    if (found) registers_ = *found;
    return found != nullptr;
  }

  bool leads_on(Registers caller) const {
    if (caller.sp() < registers_.sp() || !jvm_.code_.holds(caller.pc)) return false;
    std::vector<RawFrame> frames;
    return Walk(*this, caller, frames).run(frames_to_confirm_a_caller) == Step::caller &&
           (frames.empty() || frames.front().id != jvm_.unknown_frame_);
  }

  // The caller's registers if nothing has happened since the call.
  Registers from_call() const {
    Registers caller = registers_;
    caller.pc = is_arm_ ? caller.value[caller.cpu->return_address] : word(caller.sp()).value_or(0);
    caller.pc &= unsigned_address_mask;
    caller.sp() += is_arm_ ? 0 : 8;
    return caller;
  }

  Registers from_pair(uint64_t pair) const {
    Registers caller = registers_;
    caller.value[caller.cpu->frame_pointer] = word(pair).value_or(0);
    caller.pc = word(pair + 8).value_or(0) & unsigned_address_mask;
    caller.sp() = pair + 16;
    return caller;
  }

  Step leave_by_pair(uint64_t pair) {
    if (pair < registers_.sp()) return give_up();
    if (!word(pair) || !word(pair + 8)) return Step::beyond_copy;
    registers_ = from_pair(pair);
    return Step::caller;
  }

  JavaStacks& jvm_;
  const StackSample& sample_;
  Registers& registers_;
  std::vector<RawFrame>& frames_;
  const bool is_arm_;
  const std::optional<uint64_t> time_ns_;  // as for DatedCache::find()
  FrameStop stop_ = FrameStop::call;
  bool is_of_tick_ = false;
  bool is_step_unsure_ = false;   // the frame that was just left may not have been whole
  bool has_left_method_ = false;  // and not a stub or native code
  bool has_left_java_ = false;
};

JavaStacks::JavaStacks(VmFields& fields, FrameWriter& frames, const JvmTraits& traits)
    : watch_(fields),
      methods_(fields, watch_, frames),
      code_(fields, watch_, methods_, frames, traits),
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
