// Runs the readers of language runtimes on damaged images of the program in PFX_FUZZ_PROGRAM.
//
// Each input gets a new Runtime, which reads the program twice: as --blocked does, and then as a
// trace does. So the second round meets whatever the first has left in its caches.
#include <cstdlib>

#include "pfx/capture/clock.hpp"
#include "pfx/runtimes/languages.hpp"
#include "tests/fuzz/runtimes/damage.hpp"
#include "tests/fuzz/runtimes/python_capture.hpp"
#include "tests/fuzz/runtimes/subject.hpp"

namespace pfx::fuzzing {
namespace {

enum class Round : uint8_t { snapshot, trace };

// One call of a runtime, with what it came to on the intact image.
struct Action {
  enum Kind : uint8_t { unwind, list_fibers, lock_waits };

  Round round;
  Kind kind;
  const SubjectThread* thread = nullptr;
  PythonCapture python;
  size_t reads = 0;
  std::vector<Word> links;
  std::vector<RawFrame> frames;
};

struct Scene {
  explicit Scene(const char* command) : subject(access, command) {}

  FileAccess access;
  Subject subject;
  const Region* runtime_code = nullptr;
  pfx_python_tables tables{};
  pfx_runtime_table processes{};
  std::vector<Action> actions;
};

Languages new_languages(Scene& scene) {
  const auto shared_map = [&scene](std::string_view name) -> std::span<std::byte> {
    if (name == "runtime_table") return std::as_writable_bytes(std::span(&scene.processes, 1));
    return std::as_writable_bytes(std::span(&scene.tables, 1));
  };
  return all_languages({scene.access, shared_map, true});
}

// What BPF would have copied of a thread.
struct Copies {
  void damage(const Damage& damage, std::span<const RawFrame> frames) {
    if (damage.target() == Damage::stack) {
      // The words beyond the outermost frame are never looked at.
      Damage near = damage;
      near.read %= (frames.back().sp - stack_start) / 8 + 16;
      damage_copy(near, stack_start, stack);
    } else if (damage.target() == Damage::registers) {
      const std::array<uint64_t*, 4> choices{
          &registers.pc, &registers.sp(), &registers.value[registers.cpu->frame_pointer],
          &registers.value[damage.read % registers.cpu->register_count]};
      uint64_t& value = *choices[damage.word % choices.size()];
      const size_t at = std::min<size_t>(damage.read % 256 * 8, stack.size());
      const Word word{stack_start + at, load<uint64_t>(bytes_after(stack, at))};
      value = damaged(damage, value, sizeof value, {&word, 1});
    } else if (damage.target() == Damage::signal) {
      const RawFrame& frame = frames[damage.word % frames.size()];
      header.type = PFX_RECORD_SIGNAL;
      registers.pc = frame.pc + static_cast<int8_t>(damage.operand) * (damage.place % 4);
      registers.sp() = frame.sp;
    } else {
      damage_copy(damage, 0, damage.target() == Damage::items ? item : records);
    }
  }

  pfx_header header;
  Registers registers;
  uint64_t stack_start;
  std::vector<std::byte> stack;
  std::vector<std::byte> item;
  std::vector<std::byte> records;
};

class Reading {
 public:
  Reading(Scene& scene, ProcessMemory& intact) : scene_(scene), memory_(intact) {
    const Region& code = *scene.runtime_code;
    for (const auto& language : languages_) language->examine(*code.file);
    const uint64_t bias = code.start - code.linked_address(code.start).value_or(0);
    runtime_ = code.file->start_runtime(
        {static_cast<uint32_t>(scene.subject.pid), *code.file, bias, memory_, writer_});
  }

  void perform(const Action& action, std::span<const Damage> damages) {
    memory_.begin_step();
    std::vector<Damage> to_copies;
    for (const Damage& damage : damages) {
      if (damage.target() == Damage::cycle || damage.target() == Damage::link) {
        memory_.redirect(damage, action.links);
      } else if (damage.target() == Damage::memory || action.kind != Action::unwind) {
        memory_.plan(damage, damage.read_among(action.reads));
      } else {
        to_copies.push_back(damage);
      }
    }
    if (action.kind == Action::unwind) return unwind_thread(action, to_copies);
    if (action.kind == Action::lock_waits) {
      for (const LockWait& wait : runtime_->lock_waits()) words_ += wait.lock;
      return;
    }
    runtime_->list_fibers([this](const Fiber& fiber) {
      words_.assign(fiber.kind).append(as_text(std::as_bytes(fiber.frames)));
      wait_reasons_.emplace(fiber.wait_reason);
    });
  }

  size_t reads() const { return memory_.reads_in_step(); }
  const std::vector<RawFrame>& frames() const { return frames_; }
  bool has_found(std::string_view word) const {
    return wait_reasons_.contains(std::string(word)) || words_.find(word) != std::string::npos ||
           as_text(definitions_).find(word) != std::string_view::npos;
  }

 private:
  void unwind_thread(const Action& action, std::span<const Damage> damages) {
    const SubjectThread& thread = *action.thread;
    const bool is_swept = action.round == Round::snapshot;
    // A time to come makes a runtime check what it has kept.
    const pfx_header header{.type = PFX_RECORD_ENTRY,
                            .flags = is_swept ? uint16_t{PFX_CALL_SWEPT} : uint16_t{0},
                            .pid = static_cast<uint32_t>(scene_.subject.pid),
                            .tid = thread.tid,
                            .time_ns = KernelClock().now_ns() + (is_swept ? 0 : 500'000'000)};
    const Bytes item = is_swept ? bytes_of(thread.sleeper) : action.python.steps;
    Copies copies{header,       thread.registers,           thread.registers.sp(),
                  thread.stack, {item.begin(), item.end()}, action.python.records};
    for (const Damage& damage : damages) copies.damage(damage, action.frames);

    for_each_record(copies.records, [this](const pfx_header& head, Bytes record) {
      // A copy of its own lets the sanitizer see a read past its end.
      const std::vector<std::byte> alone(record.begin(), record.end());
      for (const auto& language : languages_) language->on_record(head, alone);
    });
    ItemBuffer items;
    const uint8_t kind = is_swept ? PFX_ITEM_SLEEPER : PFX_ITEM_PYTHON_FRAMES;
    items.append({.kind = kind}, copies.item);
    Runtime* const runtime = runtime_.get();
    unwind({copies.header, copies.registers, StackCopy{copies.stack_start, copies.stack},
            scene_.subject.space, items.view(), pfx_call{.header = header}},
           {&runtime, 1}, frames_);
  }

  Scene& scene_;
  DamagedMemory memory_;
  std::vector<std::byte> definitions_;
  FrameWriter writer_{definitions_, true, false};
  Languages languages_ = new_languages(scene_);
  std::unique_ptr<Runtime> runtime_;
  std::vector<RawFrame> frames_;
  std::string words_;
  std::unordered_set<std::string> wait_reasons_;
};

void find_runtime(Scene& scene) {
  const Languages languages = new_languages(scene);
  for (const Region& region : scene.subject.space.regions()) {
    if (!region.module()) continue;
    for (const auto& language : languages) language->examine(*region.file);
    if (region.file->start_runtime) scene.runtime_code = &region;
  }
  if (!scene.runtime_code) throw Error("the program holds no known runtime");
}

// Keeps the actions in which the runtime has a part. By itself, each round must find all the words
// that the program has printed, or the inputs would test nothing.
void add_round(Scene& scene, Round round) {
  Reading reading(scene, scene.subject.memory);
  std::vector<Action> actions;
  for (const SubjectThread& thread : scene.subject.threads) {
    actions.push_back({round, Action::unwind, &thread});
    if (round == Round::trace)
      actions.back().python =
          capture_python(scene.processes, scene.tables, scene.subject.memory, thread.sleeper);
  }
  actions.push_back({round, Action::list_fibers});
  actions.push_back({round, Action::lock_waits});
  for (Action& action : actions) {
    reading.perform(action, {});
    const auto is_named = [](const RawFrame& frame) { return frame.id.has_value(); };
    const bool has_part = action.kind == Action::unwind
                              ? std::ranges::any_of(reading.frames(), is_named)
                              : reading.reads() != 0;
    if (has_part) scene.actions.push_back(std::move(action));
  }
  for (const std::string_view word : split(scene.subject.first_line, " ")) {
    if (!reading.has_found(word)) throw Error(fmt::format("the intact image shows no '{}'", word));
  }
}

Scene& the_scene() {
  const char* const command = std::getenv("PFX_FUZZ_PROGRAM");
  if (!command) throw Error("PFX_FUZZ_PROGRAM is not set; use 'make fuzz-runtimes'");
  static Scene& scene = *new Scene(command);
  return scene;
}

void prepare(Scene& scene) {
  find_runtime(scene);
  add_round(scene, Round::snapshot);
  add_round(scene, Round::trace);
  NotingMemory noted(scene.subject.memory);
  Reading reading(scene, noted);
  for (Action& action : scene.actions) {
    noted.pieces.clear();
    reading.perform(action, {});
    action.links = links_in(noted);
    action.reads = reading.reads();
    action.frames = reading.frames();
  }
}

void fuzz(Scene& scene, Bytes input) {
  std::vector<std::vector<Damage>> by_action(scene.actions.size());
  for (; input.size() >= sizeof(Damage); input = input.subspan(sizeof(Damage))) {
    const auto damage = load<Damage>(input);
    by_action[damage.step % by_action.size()].push_back(damage);
  }
  Reading reading(scene, scene.subject.memory);
  for (size_t index = 0; index < by_action.size(); ++index)
    reading.perform(scene.actions[index], by_action[index]);
}

}  // namespace
}  // namespace pfx::fuzzing

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  pfx::fuzzing::prepare(pfx::fuzzing::the_scene());
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  pfx::fuzzing::fuzz(pfx::fuzzing::the_scene(), std::as_bytes(std::span(data, size)));
  return 0;
}
