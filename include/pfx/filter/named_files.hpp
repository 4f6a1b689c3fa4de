#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "pfx/decode/decoder.hpp"
#include "pfx/decode/descriptor.hpp"
#include "pfx/decode/null_sink.hpp"
#include "pfx/plan/compiler.hpp"

namespace pfx {

// A file that a call names or uses.
struct NamedFile {
  enum class Source : uint8_t {
    path,         // an argument, joined to its directory descriptor or the working directory
    descriptor,   // as -y shows it, so "pipe:[5]" too
    listed,       // a descriptor inside an array or struct, such as poll's
    socket_name,  // the path in a Unix socket's address
  };

  // Without "." and "..", which are resolved as text: symbolic links are not followed. It stays
  // relative only if its directory was not captured.
  std::string_view path;
  Source source = Source::path;
  unsigned position = 0;  // of the argument
};

// Finds the absolute path of each file that a call is given. Those that it hands back are left out,
// so the answer is the same while the call is blocked.
class NamedFiles final : NullSink {
 public:
  using Visitor = std::function<void(const NamedFile&)>;

  // What must be captured of a call. A socket's name also needs the call's memory, and descriptors
  // past -s in a list need `all_descriptors`.
  static CaptureOptions copies(Abi abi, const Syscall* syscall);

  // Visits them in the order of the arguments. A path is valid during its visit alone. Returns
  // false if some may be missing or relative, because too little was captured.
  bool for_each(const Call& call, const Decoder& decoder, const Visitor& visit);

 private:
  void argument(unsigned position, std::string_view name, Label label) override;
  void begin(Compound /*compound*/, std::string_view /*name*/) override { ++depth_; }
  void item(std::string_view name, Label /*label*/) override { in_sun_path_ = name == "sun_path"; }
  void end(Compound /*compound*/) override { --depth_; }
  void omitted() override;
  void string(Bytes bytes, bool truncated, StringStyle style) override;
  void descriptor(const Descriptor& descriptor) override;

  void visit_descriptor(const Descriptor& descriptor, NamedFile::Source source, unsigned position);
  void visit_path(std::string_view path, NamedFile::Source source);
  void visit_unused_directory();

  const Call* call_ = nullptr;
  const Visitor* visit_ = nullptr;
  std::optional<Descriptor> directory_;  // what the next argument is relative to
  unsigned directory_position_ = 0;
  unsigned position_ = 0;
  unsigned depth_ = 0;
  bool takes_paths_ = false;
  bool in_sun_path_ = false;
  bool is_complete_ = true;
  PathBuffer of_descriptor_;
  std::array<char, 2 * sizeof(PathBuffer)> joined_;
};

}  // namespace pfx
