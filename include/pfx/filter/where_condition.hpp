#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pfx/filter/condition.hpp"

namespace pfx {

class Expression;
class ExpressionMatcher;

// --where. A call must match every one of the expressions.
struct WhereCondition final : Condition {
  static constexpr size_t most_expressions = 16;
  static constexpr uint32_t searched_bytes = 128 * 1024;

  // Throws BadValue.
  void add(std::string_view text);
  bool passes_all() const override { return expressions.empty(); }
  void start(const TraceContext& context) override;
  Verdict test(const Call& call) override;
  uint64_t next_duration_ns(uint64_t elapsed_ns) const override;
  // Whether the kernel may drop a call that it has reported as blocked.
  bool may_reject_at_exit() const;
  // Sets `string_limit` for a live trace with this -s.
  void search_beyond(uint32_t shown_bytes);

  CaptureNeeds needs() const override;
  void lower(KernelFilter& kernel) const override;
  void store_in(store::Properties& properties) const override;
  void fit_to(const store::Recorded& recorded) override;

  std::vector<std::shared_ptr<const Expression>> expressions;
  // How many of them, at the end, a recording has applied already. Its calls have all passed those,
  // perhaps by bytes that it does not hold.
  size_t applied = 0;
  uint32_t string_limit = 32;  // how much of each string and buffer is captured
  bool is_for_replay = false;
  std::shared_ptr<ExpressionMatcher> matcher;  // from start() on
};

}  // namespace pfx
