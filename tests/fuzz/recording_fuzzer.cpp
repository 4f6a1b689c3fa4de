// Feeds arbitrary bytes to the reader of recordings, and what it accepts to the Tracker and
// to the reports.
//
// Checksums stop nearly every mutation of a file. So an input without the file's magic is taken as
// the content of a block, and also as a recipe for records, which are stored with true checksums.
#include <elf.h>
#include <sys/mman.h>

#include <cstdlib>

#include "pfx/process/tracker.hpp"
#include "pfx/records/spans.h"
#include "pfx/session/pipeline.hpp"
#include "pfx/store/reader.hpp"
#include "pfx/store/time_window.hpp"
#include "pfx/store/writer.hpp"

namespace pfx {
namespace {

using Stream = std::vector<std::byte>;

// Reads all that an event points to, so that the sanitizer sees what dangles.
class Toucher : public EventSink {
 public:
  void on_thread(const Thread& thread, const Thread* parent, uint64_t) override {
    touch(thread);
    if (parent != nullptr) touch(*parent);
  }
  void on_exec(const Exec& exec) override { touch(*exec.thread); }
  void on_thread_end(const ThreadEnd& end) override { touch(*end.thread); }
  void on_blocked(const Call& call) override { on_call(call); }
  void on_call(const Call& call) override {
    touch(*call.thread);
    call.captured.for_each([this](const pfx_item&, Bytes bytes) {
      touch(bytes);
      return true;
    });
    for (const uint64_t address : call.args) touch(call.captured.memory(Phase::entry, address));
    if (const auto position = code_position(call.captured, call.gate)) touch(bytes_of(*position));
  }
  void on_abandoned(const Thread& thread) override { touch(thread); }
  void on_signal(const Signal& signal) override {
    touch(*signal.thread);
    touch(signal.info);
  }
  void on_lost(const Thread* thread, uint64_t, uint64_t) override {
    if (thread != nullptr) touch(*thread);
  }
  void on_other_record(const pfx_header&, Bytes record) override { touch(record); }

 private:
  void touch(Bytes bytes) {
    if (!bytes.empty()) seen_ = bytes.front() ^ bytes.back();
  }
  void touch(const Thread& thread) {
    touch(std::as_bytes(std::span(thread.comm)));
    touch(bytes_of(*thread.process));
  }

  volatile std::byte seen_{};
};

// Chance would seldom give a record the two items of a span, or times that fit the trace's.
Stream span_tail(Bytes body, uint8_t kind, uint8_t depth) {
  auto words = load<std::array<uint64_t, sizeof(pfx_span) / 8>>(body);
  for (uint64_t& word : words) word >>= kind & 0x80 ? 0 : 36;
  auto time = load<pfx_span>(bytes_of(words));
  time.activity = kind & 3U;
  time.flags = kind >> 2 & 7U;
  std::vector<uint32_t> frames;
  for (const std::byte id : body.last(std::min<size_t>(body.size(), depth)))
    frames.push_back(static_cast<uint32_t>(id) % 8);
  ItemBuffer items;
  const Bytes ids = std::as_bytes(std::span(frames));
  items.append({.length = sizeof time, .kind = PFX_ITEM_SPAN}, bytes_of(time));
  items.append({.length = static_cast<uint32_t>(ids.size()), .kind = PFX_ITEM_FRAMES}, ids);
  return {items.view().items().begin(), items.view().items().end()};
}

// Ids come from a few values, so that records meet the threads and calls of earlier ones.
Stream records_from_recipe(Bytes recipe) {
  struct Step {
    uint8_t type, flags, ids, counters, words;
  };
  Stream records;
  append_record(records, PFX_RECORD_START, pfx_start{.host_machine = EM_X86_64});
  uint32_t frames = 0;
  for (uint64_t time_ns = 0; recipe.size() >= sizeof(Step); time_ns += 60'000'000) {
    const auto step = load<Step>(recipe);
    recipe = recipe.subspan(sizeof step);
    const Bytes body = recipe.first(std::min<size_t>(recipe.size(), step.words % 32 * 8));
    recipe = recipe.subspan(body.size());
    const pfx_header header{.gate = static_cast<uint8_t>(step.counters >> 6),
                            .flags = step.flags,
                            .pid = step.ids & 3U,
                            .tid = step.ids >> 2 & 3U,
                            .generation = step.counters >> 2 & 1U,
                            .sequence = step.counters & 3U,
                            .time_ns = time_ns};
    const auto type =
        static_cast<pfx_record_type>(step.type < 224 ? step.type % 74 : int{PFX_RECORD_SPAN});
    if (type == PFX_RECORD_THREAD || type == PFX_RECORD_EXEC) {
      append_record(records, type,
                    pfx_thread{.header = header,
                               .start_ns = step.counters >> 3 & 3U,
                               .related_tid = step.ids >> 4 & 3U,
                               .pid_namespace = step.ids >> 6 & 1U});
    } else if (type == PFX_RECORD_SPAN) {
      append_record(records, type, pfx_call{.header = header, .number = step.words},
                    span_tail(body, step.flags, step.ids >> 4));
    } else if (type == PFX_RECORD_FRAME) {
      append_record(records, type, pfx_frame{.header = header, .id = frames++}, body);
    } else {
      // Long enough for a call's fixed part, whatever the body's length.
      Stream padded(step.words & 32 ? sizeof(pfx_call) - sizeof header : 0);
      padded.insert(padded.end(), body.begin(), body.end());
      append_record(records, type, header, padded);
    }
  }
  return records;
}

Stream replay(UniqueFd file) {
  lseek(file.get(), 0, SEEK_SET);
  Toucher sink;
  Tracker tracker;
  tracker.add(sink);
  Stream records;
  try {
    store::FileReader reader(std::move(file), "input");
    for (Bytes block; !(block = reader.next_records()).empty();) {
      if (records.size() < store::max_block_length) {
        records.insert(records.end(), block.begin(), block.end());
      }
      tracker.on_records(block);
    }
  } catch (const Error& error) {
    if (printable(error.what()).find('\\') != std::string::npos) std::abort();
  }
  tracker.finish();
  return records;
}

void write_reports(Bytes records, uint8_t choices) try {
  constexpr Format formats[] = {Format::text, Format::json, Format::folded, Format::perfetto};
  Config config;
  config.format = formats[choices % 4];
  config.output.path = "/dev/null";
  config.code.samples = true;
  if (config.format != Format::perfetto) config.summary.reports = {"time"};
  if (choices % 4 < 2) config.summary.reports = {"time", "requests", "failures"};
  Pipeline pipeline(config);
  Tracker& tracker = pipeline.add_tracker();
  store::TimeSpan span{.since_ns = choices & 4 ? 500'000'000U : 0,
                       .until_ns = choices & 8 ? 1'000'000'000 : UINT64_MAX,
                       .wants_later_spans = true};
  store::TimeWindow(
      span, [] {}, pipeline.connect(tracker, tracker))
      .on_records(records);
  pipeline.finish();
} catch (const Error& error) {
  if (!std::string_view(error.what()).starts_with("the trace is")) std::abort();
}

void fuzz(Bytes input) {
  UniqueFd file(memfd_create("recording", MFD_CLOEXEC));
  if (load<store::FileHeader>(input).magic == store::file_magic) {
    if (write(file.get(), input.data(), input.size()) < 0) std::abort();
    replay(std::move(file));
    return;
  }
  store::decode_properties(input);
  Stream content(input.begin(), input.end());
  if (!for_each_record(store::unpack_records(content), [](auto&&...) {})) std::abort();

  const Stream records = records_from_recipe(input);
  store::FileWriter writer(UniqueFd(dup(file.get())), "input", {});
  writer.on_records(records);
  writer.finish();
  if (replay(std::move(file)) != records) std::abort();
  write_reports(records, static_cast<uint8_t>(input.size()));
}

}  // namespace
}  // namespace pfx

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  pfx::fuzz(std::as_bytes(std::span(data, size)));
  return 0;
}
