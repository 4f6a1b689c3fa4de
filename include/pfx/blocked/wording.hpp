// The phrases that the parts of the text of --blocked share. All are printable.
#pragma once

#include <map>
#include <set>
#include <string>

#include "pfx/blocked/report.hpp"
#include "pfx/decode/decoder.hpp"
#include "pfx/decode/meaning.hpp"
#include "pfx/formats/text/labels.hpp"

namespace pfx {

std::string name_of(const Party& party);
// It names the first `most`, and counts the rest.
std::string list_of(std::span<const Party> parties, size_t most, size_t unlisted = 0);
// Like "1 thread" and "2 threads".
std::string count_text(uint64_t count, std::string_view noun);
// Like ", held by 6963 (audit)"; empty if it waits for nobody that is known.
std::string cause_text(const Waiter& facts, size_t most);
// Rounded down, since it may be a lower bound.
std::string duration_text(uint64_t ns);
// Begins with a space; empty without a call.
std::string waited_text(const ThreadWait& wait);
// Like "running", or "running in read".
std::string running_text(const ThreadWait& wait);
// Why a running thread has no stack; empty if it has one, or if none was asked for.
std::string missing_stack_text(const ThreadWait& wait);

// Words for the calls and the processes of one report.
class WaitWording {
 public:
  WaitWording(const BlockedThreads& threads, FrameTable& frames, const ReportConfig& config);

  // With the arguments that it was given.
  std::string call_text(const Call& call);
  // Only its name, and the lock, descriptor or path that it waits for.
  std::string brief_call_text(const ThreadWait& wait);
  // Empty unless other processes have the same name, as those of a server do.
  std::string title_of(const ThreadWait& wait, size_t width) const;

 private:
  std::string subject_of(const ThreadWait& wait);

  FrameTable& frames_;
  DecodeOptions options_;
  Decoder decoder_;
  MeaningReader meanings_;
  Labels labels_;
  std::map<std::string_view, std::set<std::string_view>> commands_;  // by the thread's name
};

}  // namespace pfx
