#include "pfx/filter/argument_condition.hpp"

#include <fmt/core.h>

#include "described/trait.hpp"
#include "pfx/base/words.hpp"

namespace pfx {
namespace {

std::string path_property(size_t index) { return fmt::format("path.{}", index); }

}  // namespace

// As in strace, a path is compared as it was given.
Verdict ArgumentCondition::test(const Call& call) {
  const CallMeaning& meaning = reader.read(call);
  const auto is_wanted = [this](std::string_view path) { return std::ranges::count(paths, path); };
  if (std::ranges::any_of(meaning.paths, is_wanted, &CallMeaning::Path::text)) return Verdict::yes;
  for (const CallMeaning::GivenDescriptor& given : meaning.descriptors) {
    if (given.number < 0) continue;
    const auto target = paths.empty() ? std::nullopt : DescriptorTarget::of(given);
    PathBuffer buffer;
    if ((descriptors && given.role != Role::mapped && descriptors->contains(given.number)) ||
        (target && is_wanted(target->path(buffer)))) {
      return Verdict::yes;
    }
  }
  return call.cut_short || meaning.lacks_listed || (meaning.lacks_path && !paths.empty())
             ? Verdict::undecided
             : Verdict::no;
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
  std::erase_if(properties, [](const auto& entry) { return entry.first.starts_with("path."); });
  for (size_t index = 0; index < paths.size(); ++index)
    properties[path_property(index)] = paths[index];
}

void ArgumentCondition::fit_to(const store::Recorded& recorded) {
  ArgumentCondition held;
  while (recorded.has(path_property(held.paths.size())))
    held.paths.emplace_back(recorded.text(path_property(held.paths.size()), ""));
  const std::string_view list = recorded.text("trace_fds", "!");
  if (list != "!")
    held.descriptors = list == "all" ? NumberSet::everything() : recorded.numbers("trace_fds");
  if (passes_all()) {
    paths = held.paths;
    descriptors = held.descriptors;
  }
  // An older recording also holds the calls that this condition dropped.
  if (held.passes_all() || recorded.number(store::filtered_key) == 0) return;
  for (const std::string& path : std::span(paths).first(paths.size() - resolved_paths)) {
    if (std::ranges::count(held.paths, path) == 0)
      throw store::not_captured(fmt::format("-P {}", in_quotes(path)), "the calls that use it");
  }
  if (descriptors && !(held.descriptors && held.descriptors->includes(*descriptors)))
    throw store::not_captured("--trace-fds", "the calls that use these descriptors");
}

}  // namespace pfx
