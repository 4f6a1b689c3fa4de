#pragma once

#include <vector>

#include "pfx/records/captured.hpp"
#include "pfx/records/stream.hpp"
#include "pfx/symbols/config.hpp"
#include "pfx/symbols/frame_writer.hpp"
#include "pfx/symbols/kept_blocks.hpp"
#include "pfx/symbols/process_maps.hpp"

namespace pfx {

// Replaces each call's raw stack by frame ids, and adds names for its addresses. Runs on the
// decoding thread, before the recorder, so that no later stage needs the traced files.
class Resolver final : public RecordSink, private EventSink {
 public:
  // Throws Error if the options need a library that is missing. `next` must lead to `tracker`.
  Resolver(const CodeConfig& config, Languages languages, FileAccess& access, Tracker& tracker,
           RecordSink& next);

  void on_records(Bytes records) override;

  void prepare(uint32_t pid) { maps_.prepare(pid); }
  // The frames that they name are defined in the stream before the next record.
  std::span<Runtime* const> runtimes_of(const Process& process) {
    return maps_.runtimes_now(process);
  }
  FrameWriter& frames() { return writer_; }
  // Of the thread's latest call that was captured with its registers.
  std::optional<uint64_t> last_stack_pointer(const Thread& thread) const;

 private:
  // What has come of one call so far; it may take several records.
  struct Gathered {
    uint32_t sequence = 0;
    std::optional<Registers> registers;
    std::vector<std::byte> stack;
    uint64_t stack_start = 0;  // above the stack pointer, if that points to nothing readable
    uint64_t first_hole = UINT64_MAX;
    bool lacks_block = false;     // so the stack ends before it
    std::vector<uint64_t> words;  // that may be addresses
    ItemBuffer for_runtimes;

    void clear();
    void add_stack(uint64_t address, std::optional<Bytes> bytes);
  };

  // A span leaves as one record, so its other items wait here too.
  struct GatheredSpan : Gathered {
    uint64_t time_ns = 0;
    std::vector<std::byte> items;
  };

  struct ThreadState {
    Gathered call;
    Gathered swept_call;
    Gathered signal;
    Gathered operation;
    Gathered fault;
    GatheredSpan span;
    GatheredSpan swept_span;
    KeptBlocks blocks;
  };

  static Gathered& gathered_for(const pfx_header& call, ThreadState& thread);
  void on_thread_end(const ThreadEnd& end) override { threads_.erase(*end.thread); }
  void on_call_record(const pfx_header& header, Bytes record);
  void on_span_record(const pfx_header& header, Bytes record);
  void on_signal_record(const pfx_header& header, Bytes record);
  void gather(const pfx_header& header, Captured items, Gathered& gathered, KeptBlocks& blocks);
  void add_frames(const pfx_header& header, const Process& process, const Gathered& gathered,
                  const pfx_call& call = {});
  void add_names(const pfx_call& call, const AddressSpace& space, Gathered& gathered);
  void add_item(const pfx_item& item, Bytes bytes);

  CodeConfig config_;
  const ThreadTable& table_;
  RecordSink& next_;
  std::vector<std::byte> stream_;
  FrameWriter writer_;
  Languages languages_;
  ProcessMaps maps_;
  PerThread<ThreadState> threads_;

  // Kept between calls for their capacity.
  std::vector<std::byte> items_;
  std::vector<RawFrame> frames_;
  std::vector<uint32_t> ids_;
};

}  // namespace pfx
