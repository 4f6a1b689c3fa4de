#include "pfx/filter/argument_condition.hpp"

#include <fmt/core.h>

#include "described/trait.hpp"
#include "pfx/decode/decoder.hpp"
#include "pfx/decode/descriptor.hpp"
#include "pfx/decode/null_sink.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

class Matcher final : public NullSink {
 public:
  Matcher(const ArgumentCondition& condition, const Call& call)
      : condition_(condition), call_(call) {}

  ArgumentCondition::Verdict verdict() const {
    using enum ArgumentCondition::Verdict;
    if (matched_) return passes;
    if (call_.cut_short) return unknown;
    return saw_omission_ && call_.has(Trait::lists_descriptors) ? unknown : fails;
  }

  void argument(unsigned position, std::string_view /*name*/, Label /*label*/) override {
    position_ = position;
  }
  void begin(Compound /*compound*/, std::string_view /*name*/) override { ++depth_; }
  void end(Compound /*compound*/) override { --depth_; }

  void omitted() override { saw_omission_ = true; }

  // Strings inside arrays and structs, such as argv's, are not paths that the call uses.
  void string(Bytes bytes, bool truncated, StringStyle style) override {
    if (depth_ != 0 || style != StringStyle::text || truncated) return;
    if (position_ != 0 || !call_.has(Trait::makes_symbolic_link)) match_path(as_text(bytes));
  }

  void descriptor(const Descriptor& descriptor) override {
    if (descriptor.number < 0) return;
    matched_ |= condition_.descriptors && condition_.descriptors->contains(descriptor.number);
    const auto target = condition_.paths.empty() ? std::nullopt : DescriptorTarget::of(descriptor);
    PathBuffer buffer;
    if (target) match_path(target->path(buffer));
  }

 private:
  void match_path(std::string_view path) {
    matched_ |= std::ranges::find(condition_.paths, path) != condition_.paths.end();
  }

  const ArgumentCondition& condition_;
  const Call& call_;
  unsigned position_ = 0;
  unsigned depth_ = 0;
  bool matched_ = false;
  bool saw_omission_ = false;
};

}  // namespace

ArgumentCondition::Verdict ArgumentCondition::judge(const Call& call,
                                                    const Decoder& decoder) const {
  Matcher matcher(*this, call);
  decoder.arguments(call, CallPart::entry, matcher);
  return matcher.verdict();
}

CaptureNeeds ArgumentCondition::needs() const {
  if (passes_all()) return {};
  const bool by_path = !paths.empty();
  return {
      .option = "-P",
      .copies = for_every_call(
          {.memory = false, .descriptors = by_path, .all_descriptors = true, .paths = by_path})};
}

void ArgumentCondition::lower(KernelFilter& kernel) const { kernel.is_exact &= passes_all(); }

void ArgumentCondition::store_in(store::Properties& properties) const {
  properties["trace_fds"] = !descriptors                   ? "!"
                            : descriptors->is_everything() ? "all"
                                                           : store::numbers_text(*descriptors);
  for (size_t index = 0; index < paths.size(); ++index) {
    properties[fmt::format("path.{}", index)] = paths[index];
  }
}

// The recording holds the calls that this condition dropped, so a replay may choose another.
void ArgumentCondition::fit_to(const store::Recorded& recorded) {
  if (!passes_all()) return;
  while (recorded.has(fmt::format("path.{}", paths.size()))) {
    paths.emplace_back(recorded.text(fmt::format("path.{}", paths.size()), ""));
  }
  const std::string_view list = recorded.text("trace_fds", "!");
  if (list == "all") {
    descriptors = NumberSet::everything();
  } else if (list != "!") {
    descriptors = recorded.numbers("trace_fds");
  }
}

}  // namespace pfx
