#include "pfx/runtimes/python/runtime.hpp"

#include <utility>

#include "pfx/base/units.hpp"
#include "pfx/runtimes/python/live_walk.hpp"
#include "pfx/symbols/sleeper.hpp"

namespace pfx {
namespace {

constexpr uint64_t telling_period_ns = 10 * millisecond_ns;
constexpr int tries_at_a_waking_thread = 4;

// The code of the modules that are frozen into the interpreter lies in its own file, partly in
// pages that the process has never touched.
class MemoryOrFile final : public ProcessMemory {
 public:
  MemoryOrFile(ProcessMemory& memory, const RuntimeHost& host) : memory_(memory), host_(host) {}

  bool read(uint64_t address, std::span<std::byte> bytes) override {
    if (memory_.read(address, bytes)) return true;
    const Module* const module = host_.file.module.get();
    if (!module) return false;
    const auto found = module->file().read(address - host_.load_bias, bytes.size());
    std::ranges::copy(found, bytes.begin());
    return found.size() == bytes.size();
  }

 private:
  ProcessMemory& memory_;
  const RuntimeHost& host_;
};

uint16_t flags_of_python_file(std::string_view file) {
  const auto has = [file](std::string_view part) { return file.find(part) != file.npos; };
  if (has("/site-packages/") || has("/dist-packages/")) return PFX_FRAME_PACKAGE;
  const bool is_standard =
      file.starts_with("<frozen ") || has("/lib/python3.") || has("/lib64/python3.");
  return is_standard ? PFX_FRAME_RUNTIME : 0;
}

bool are_same_steps(std::span<const pfx_python_step> one, std::span<const pfx_python_step> other) {
  return std::ranges::equal(std::as_bytes(one), std::as_bytes(other));
}

}  // namespace

PythonRuntime::PythonRuntime(const RuntimeHost& host, const PythonBuild& build, PythonTools& tools)
    : host_(host),
      tools_(tools),
      layout_(python_versions()[build.version.value_or(0)].layout),
      process_(pfx_python_value(build.version.value_or(0), build.runtime + host.load_bias)),
      placer_(host.file, build.evaluator) {
  tools.processes.tell(host.pid, process_);
}

void PythonRuntime::add_frames(const StackSample& sample, std::vector<RawFrame>& frames) {
  named_.clear();
  if (const auto sleeper = sample.items.find(PFX_ITEM_SLEEPER, Phase::entry)) {
    if (!take_sleepers_steps(sample, load<pfx_sleeper>(*sleeper))) named_.clear();
  } else {
    take_sent_steps(sample.items);
    if (!steps_.empty() && steps_.front().value == process_) {
      name_steps(false);
    } else if (sample.header.time_ns >= next_telling_ns_) {
      next_telling_ns_ = sample.header.time_ns + telling_period_ns;
      tools_.processes.tell(host_.pid, process_, !steps_.empty());
    }
  }
  if (layout_.instruction_scale != 0) placer_.pair_in_order(named_, frames);
  placer_.merge(named_, frames, [this] { return unknown_frame(); });
}

// Items are placed by their first step's number, since a call's last record may come twice.
void PythonRuntime::take_sent_steps(Captured items) {
  steps_.clear();
  items.for_each([this](const pfx_item& item, Bytes bytes) {
    if (item.kind != PFX_ITEM_PYTHON_FRAMES || item.address > steps_.size()) return true;
    steps_.resize(item.address);
    for (; bytes.size() >= sizeof(pfx_python_step); bytes = bytes.subspan(sizeof(pfx_python_step)))
      steps_.push_back(load<pfx_python_step>(bytes));
    return true;
  });
}

// Returns whether the frames that it has named are those of the call.
bool PythonRuntime::take_sleepers_steps(const StackSample& sample, const pfx_sleeper& sleeper) {
  const auto walk = [&] { return walk_python_thread(host_.memory, layout_, process_, sleeper); };
  steps_ = walk();
  name_steps(true);
  if (has_slept_on(sample.call, sleeper)) return true;
  // A thread that polls, or waits for the GIL, wakes every few milliseconds. A snapshot has no
  // order of events to upset, so it may show such a thread as it is a moment later.
  for (int tries = 0; tools_.language.is_snapshot && tries < tries_at_a_waking_thread; ++tries) {
    const bool is_alike = waits_alike(tools_.language.files, sample.call, sample.registers);
    host_.memory.forget();
    const std::vector<pfx_python_step> earlier = std::exchange(steps_, walk());
    if (is_alike && are_same_steps(earlier, steps_)) return true;
    name_steps(true);
  }
  return false;
}

void PythonRuntime::name_steps(bool are_addresses) {
  named_.clear();
  size_t first_unplaced = 0;
  for (const pfx_python_step& step : steps_) {
    if (step.code == PFX_PYTHON_NATIVE) {
      for (; first_unplaced < named_.size(); ++first_unplaced)
        named_[first_unplaced].native_address = step.value;
    } else if (step.code >= PFX_PYTHON_MARKS) {
      const std::optional<uint32_t> id =
          are_addresses ? name(read_code(host_.memory, step.code), step.value) : name_sent(step);
      if (id) named_.push_back({*id});
    }
  }
  // From 3.12 a native frame ends the list, unless a generator is just being linked or unlinked.
  const bool is_unlinked = layout_.owner_at != 0 && first_unplaced < named_.size();
  if ((steps_.back().code != PFX_PYTHON_END || is_unlinked) && !named_.empty())
    named_.push_back({unknown_frame()});
}

// These two give nothing for a frame that Python would not show.
std::optional<uint32_t> PythonRuntime::name_sent(const pfx_python_step& step) {
  SentCode* const code = tools_.codes.find(step.code);
  if (code && !code->object) code->object = read_code(*code, code->address);
  if (!code || !code->object) return unknown_frame();
  const auto [known, is_new] = code->frame_ids.try_emplace(static_cast<int64_t>(step.value));
  if (is_new) {
    known->second = name(code->object, step.value);
    tools_.codes.charge(2 * sizeof *known);
  }
  return known->second;
}

std::optional<uint32_t> PythonRuntime::name(const std::optional<CodeObject>& code,
                                            uint64_t offset) {
  if (code && !code->has_begun(static_cast<int64_t>(offset))) return std::nullopt;
  const auto line = code ? code->line_at(static_cast<int64_t>(offset)) : std::nullopt;
  if (!line) return unknown_frame();
  return host_.frames.in_language(
      {"python", code->name(), code->file(), *line, flags_of_python_file(code->file())});
}

std::optional<CodeObject> PythonRuntime::read_code(ProcessMemory& memory, uint64_t address) const {
  MemoryOrFile either(memory, host_);
  return CodeObject::read(either, layout_, address);
}

uint32_t PythonRuntime::unknown_frame() { return host_.frames.in_language({"python"}); }

}  // namespace pfx
