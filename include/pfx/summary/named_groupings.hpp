// The groupings that depend on what a call holds, and so need every call to be sent.
#pragma once

#include "pfx/summary/files.hpp"
#include "pfx/summary/grouping.hpp"

namespace pfx {

// Groups that the traced program names. Past a limit on their number, new names share the group
// "(others)".
class NamedGrouping : public Grouping {
 protected:
  // `shown` is the field of the key that holds the name.
  NamedGrouping(const TraceContext& context, std::optional<std::string> GroupKey::*shown)
      : Grouping(context), shown_(shown) {}

  // The group is shown under the longest `label` that it is given, or else under its identity.
  Group& group_named(std::string_view identity, std::string_view label = {});

 private:
  std::optional<std::string> GroupKey::*shown_;
  std::map<std::string, Group*, std::less<>> by_identity_;
};

// A call counts under each file that it uses, with the bytes that it moved.
class FileGrouping final : public NamedGrouping {
 public:
  explicit FileGrouping(const TraceContext& context)
      : NamedGrouping(context, &GroupKey::file), files_(context) {}
  void count(const Call& call) override;

 private:
  FileFinder files_;
};

// A call counts under its lock, if it has one, and its frames.
class StackGrouping final : public NamedGrouping {
 public:
  StackGrouping(const TraceContext& context, FrameTable& frames)
      : NamedGrouping(context, &GroupKey::stack), frames_(frames) {}
  void count(const Call& call) override;

 private:
  FrameTable& frames_;
  std::string lines_;  // kept between calls for its capacity
};

}  // namespace pfx
