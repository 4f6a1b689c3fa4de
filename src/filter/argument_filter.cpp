#include "pfx/filter/argument_filter.hpp"

#include "pfx/decode/descriptor.hpp"
#include "pfx/decode/null_sink.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

class Matcher final : public NullSink {
 public:
  Matcher(const FilterConfig& config, const Call& call) : config_(config), call_(call) {}

  bool matched() const { return matched_; }

  void argument(unsigned position, std::string_view /*name*/, Label /*label*/) override {
    position_ = position;
  }
  void begin(Group /*group*/, std::string_view /*name*/) override { ++depth_; }
  void end(Group /*group*/) override { --depth_; }

  // Strings inside arrays and structs, such as argv's, are not paths that the call uses.
  void string(Bytes bytes, bool truncated, StringStyle style) override {
    if (depth_ != 0 || style != StringStyle::text || truncated) return;
    if (position_ != 0 || !makes_symbolic_link(call_)) match_path(as_text(bytes));
  }

  void descriptor(const Descriptor& descriptor) override {
    if (descriptor.number < 0) return;
    matched_ |= config_.descriptors && config_.descriptors->contains(descriptor.number);
    const auto target = config_.paths.empty() ? std::nullopt : DescriptorTarget::of(descriptor);
    PathBuffer buffer;
    if (target) match_path(target->path(buffer));
  }

 private:
  void match_path(std::string_view path) {
    matched_ |= std::ranges::find(config_.paths, path) != config_.paths.end();
  }

  const FilterConfig& config_;
  const Call& call_;
  unsigned position_ = 0;
  unsigned depth_ = 0;
  bool matched_ = false;
};

}  // namespace

bool makes_symbolic_link(const Call& call) {
  const Syscall* syscall = find_syscall(call.abi, call.number, call.subcall);
  return syscall && syscall->name().starts_with("symlink");
}

ArgumentFilter::ArgumentFilter(const FilterConfig& config, const TraceContext& context)
    : config_(config), decoder_({.string_limit = max_string_limit}, context) {}

bool ArgumentFilter::matches(const Call& call) const {
  Matcher matcher(config_, call);
  decoder_.arguments(call, CallPart::entry, matcher);
  return matcher.matched();
}

}  // namespace pfx
