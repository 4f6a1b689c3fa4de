// What the stages that resolve stacks know of a language runtime. Those in `runtimes` implement it.
//
// All of it runs on the decoding thread. A frame that cannot be vouched for is marked as unknown.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pfx/process/process_memory.hpp"
#include "pfx/records/captured.hpp"
#include "pfx/symbols/frame_writer.hpp"

namespace pfx {

// No interpreter has less code than this.
constexpr uint64_t smallest_interpreter_bytes = 1 << 20;

inline bool is_runtime_item(const pfx_item& item) {
  return item.kind == PFX_ITEM_SLEEPER || item.kind == PFX_ITEM_PYTHON_FRAMES;
}

inline bool is_of_tick(const pfx_header& header) {
  return header.type != PFX_RECORD_SIGNAL && header.flags & PFX_CALL_INTERRUPTED;
}

// What was captured of one thread at one call or signal.
struct StackSample {
  const pfx_header& header;
  const Registers& registers;
  const StackCopy& stack;
  const AddressSpace& space;
  Captured items;   // those for runtimes; see is_runtime_item()
  pfx_call call{};  // blank at a signal
};

// A thread of the runtime's own making, such as a goroutine.
struct Fiber {
  std::string_view kind;  // what the language calls it
  uint64_t id = 0;
  std::string_view wait_reason;      // or its state, if it does not wait
  uint64_t waited_ns = 0;            // a lower bound; 0 if unknown
  bool is_runtimes_own = false;      // such as a worker of the garbage collector
  std::span<const uint32_t> frames;  // innermost first
  std::optional<uint32_t> created_by;
};

// A thread that waits for one of the runtime's locks. Ids are those of the process's own namespace.
struct LockWait {
  uint32_t waiter = 0;
  uint32_t owner = 0;
  std::string lock;  // as the language's own tools describe it
};

// The runtime in one process.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // The unwinder has reached code outside any file, in `frames.back()`, with these registers. If
  // that is the runtime's, this replaces the frame by its own, and steps to the caller.
  virtual std::optional<Step> leave_generated(const StackSample& /*sample*/,
                                              Registers& /*registers*/,
                                              std::vector<RawFrame>& /*frames*/) {
    return std::nullopt;
  }
  // For an interrupted frame in code that keeps a frame pointer, and has no tables. If that is the
  // runtime's and has no frame just then, this steps to the caller.
  enum class Framing : uint8_t { untold, framed, left };
  virtual Framing leave_frameless(const StackSample& /*sample*/, const RawFrame& /*frame*/,
                                  Registers& /*registers*/) {
    return Framing::untold;
  }
  // Puts the frames that it keeps off the stack in their places among the native ones.
  virtual void add_frames(const StackSample& /*sample*/, std::vector<RawFrame>& /*frames*/) {}

  // These two tell how things stand now. The first returns how many it had to leave out.
  virtual uint64_t list_fibers(const std::function<void(const Fiber&)>& /*visit*/) { return 0; }
  virtual std::vector<LockWait> lock_waits() { return {}; }
};

// Where a runtime is. All of it outlives the Runtime.
struct RuntimeHost {
  uint32_t pid = 0;
  // Its module may be replaced between two samples, and is null while the file is out of reach.
  MappedFile& file;
  uint64_t load_bias = 0;  // added to the file's addresses
  // What it keeps is forgotten between batches of records, so none of it predates a sample.
  ProcessMemory& memory;
  FrameWriter& frames;
};

// One language's support, for a whole trace.
class Language {
 public:
  virtual ~Language() = default;

  // Asked of every file that is mapped, so it must dismiss others quickly. If the file holds the
  // runtime, it sets `start_runtime`. It may also set `is_interpreter`.
  virtual void examine(MappedFile& file) = 0;
  // Takes the records of type RUNTIME_DATA.
  virtual void on_record(const pfx_header& /*header*/, Bytes /*record*/) {}
};

}  // namespace pfx
