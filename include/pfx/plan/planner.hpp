#pragma once

#include <array>
#include <optional>

#include "pfx/decode/schema.hpp"
#include "pfx/plan/assembler.hpp"
#include "pfx/plan/compiler.hpp"
#include "pfx/records/captured.hpp"

namespace pfx {

// Writes the operations that capture, in one phase of a call, all that the Walker will read of it.
// Where a value cannot be known in that phase, it captures enough for any.
class Planner {
 public:
  Planner(const CaptureOptions& options, Phase phase, PlanAssembler& assembler);

  void plan(const schema::Description& description);

 private:
  using Node = schema::Node;
  using NodeId = schema::NodeId;

  // Where a value lies: in memory, or else in what `source` evaluates to.
  struct Site {
    Phase phase = Phase::entry;
    NodeId source = 0;
    bool in_memory = false;
    uint8_t base = 0;
    int32_t offset = 0;
    uint8_t width = 0;        // of a field; 0 leaves it to the type
    uint32_t field_size = 0;  // 0 outside a field
  };
  // Which pointer, if any, leads straight to a type; its memory is then to be copied.
  enum class Reach : uint8_t { within, copied };

  bool wants(const Node& node, const Site& site) const;
  void visit(NodeId id, const Site& site, Reach reach = Reach::within);
  void visit_wanted(const Node& node, const Site& site, Reach reach);
  void visit_on_success(NodeId id, const Site& site, Reach reach = Reach::within);
  void visit_choice(view::Choice choice, const Site& site, Reach reach);
  void visit_select(view::Select select, const Site& site, Reach reach);
  void visit_member(view::Member member, const Site& site);
  void visit_pointer(view::Pointer pointer, const Site& site);
  void visit_array(view::Array array, const Site& site, Reach reach);
  void copy_text(view::Text text, const Site& site);
  Operand count_until_null(view::Array array, uint8_t start, uint32_t limit);
  bool dumps(const Site& site) const;

  // Each is empty if the value cannot be known in this phase.
  std::optional<Operand> compute(NodeId id);
  std::optional<Operand> compute_binary(view::Binary binary);
  std::optional<Operand> number_at(const Site& site, unsigned width);
  Operand upper_bound(NodeId id);
  // Jumps if the comparison fails.
  size_t jump_unless(view::Binary comparison, Operand left, Operand right);
  Site site_of(view::Field field) const;

  const CaptureOptions& options_;
  Phase phase_;
  PlanAssembler& assembler_;
  uint8_t wanted_holds_;
  bool succeeded_ = false;         // the operations being written run only if the call did
  std::array<Site, 16> frames_{};  // the enclosing structs, by level
  const Site* own_site_ = nullptr;
  uint8_t budget_ = 0;       // the register of a length that buffers share
  uint8_t labels_left_ = 0;  // the register that counts down from `most_labels`
};

}  // namespace pfx
