#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "pfx/decode/decoder.hpp"
#include "pfx/decode/descriptor.hpp"
#include "pfx/decode/null_sink.hpp"
#include "pfx/plan/compiler.hpp"

namespace pfx {

// One file's part in a call.
struct FileUse {
  std::string identity;  // its path, or "socket:[inode]", which a bind or connect does not change
  std::string label;     // a socket's endpoints; empty for others
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
};

// Finds the files that a call names by descriptor or path, or opens. Descriptors inside arrays,
// such as poll's, are not among them: the call's time is no one file's.
class FileFinder final : NullSink {
 public:
  explicit FileFinder(const TraceContext& context);

  // What must be captured of a call for its files to be found.
  static CaptureOptions copies(Abi abi, const Syscall* syscall);

  // Each file once. Valid until the next call.
  std::span<const FileUse> files_of(const Call& call);

 private:
  void argument(unsigned position, std::string_view /*name*/, Label /*label*/) override {
    is_link_target_ &= position == 0;
  }
  void begin(Compound /*compound*/, std::string_view /*name*/) override { ++depth_; }
  void end(Compound /*compound*/) override { --depth_; }
  void string(Bytes bytes, bool truncated, StringStyle style) override;
  void descriptor(const Descriptor& descriptor) override;

  FileUse& add_file();
  void take_result(const Call& call);
  void count_bytes(const Call& call);
  void drop_unknown_and_repeated();

  Decoder decoder_;
  std::array<FileUse, 6> files_;
  size_t count_ = 0;
  unsigned depth_ = 0;
  bool takes_paths_ = false;
  bool is_link_target_ = false;
  bool has_path_ = false;
  bool follows_directory_ = false;  // the last file is what the next path is relative to
  PathBuffer path_;
  TextBuffer socket_;
};

}  // namespace pfx
