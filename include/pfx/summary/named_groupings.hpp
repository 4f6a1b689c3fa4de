// The grouping that depends on what a call holds, and so needs every call to be sent.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "pfx/summary/files.hpp"
#include "pfx/summary/grouping.hpp"

namespace pfx {

// A group for each combination of keys, of which at least one is a file, a peer or a stack. A call
// counts under each file or peer that it uses, with the bytes that it moved. The traced program
// chooses these names, so past a limit on the groups, new ones count as the others.
class NamedGrouping final : public Grouping {
 public:
  NamedGrouping(SummaryKeys by, const TraceContext& context, FrameTable& frames)
      : Grouping(context), by_(by), frames_(frames), files_(by) {}

  void count(const Call& call) override;
  // Removes every group.
  void forget_ended() override;
  GroupKey current_key(const Group& group) const override;
  std::optional<std::string> join_name(const Group& group) const override;

 private:
  void describe_stack(const Call& call);
  Group& group_of(const Thread& thread, const FileUse& file);
  void name_group(Group& group, const Thread& thread, const FileUse& file) const;

  SummaryKeys by_;
  FrameTable& frames_;
  FileFinder files_;
  std::map<std::string, Group*> by_identity_;
  // Of the current call; kept between calls for their capacity.
  std::string frame_ids_;
  std::string stack_;
  std::string identity_;
};

}  // namespace pfx
