#pragma once

#include <cstdint>
#include <string>

#include "pfx/decode/decoder.hpp"
#include "pfx/decode/named_files.hpp"
#include "pfx/filter/condition.hpp"
#include "pfx/filter/expression.hpp"

namespace pfx {

// Decides expressions for calls. It keeps only buffers, so one matcher serves any expressions.
class ExpressionMatcher {
 public:
  // `string_limit` is how much of each string and buffer was captured.
  ExpressionMatcher(uint32_t string_limit, const TraceContext& context);

  // `undecided` if the answer depends on a value that was not captured.
  Verdict match(const Expression& expression, const Call& call);

 private:
  // What the values of one field came to.
  struct Findings {
    void add(bool passes) {
      has_value = true;
      has_match |= passes;
    }
    void add_text(const Comparison& comparison, std::string_view text, bool is_truncated) {
      add(comparison.passes_text(text, is_truncated));
      is_partial |= is_truncated && comparison.may_pass(text);
    }

    bool has_value = false;
    bool has_match = false;
    bool may_gain = false;  // more values may come when the call returns
    bool is_partial = false;
  };
  class ArgumentSearch;

  Verdict match(const Expression& expression, const Formula& formula, const Call& call);
  Verdict compare(const Comparison& comparison, const Call& call);
  Findings search(const Comparison& comparison, const Comparison::Site& site, const Call& call);
  Findings search_endpoints(const Comparison& comparison, const NumberTest& ports,
                            const Call& call);
  Findings search_data(const Comparison& comparison, const Call& call);

  Decoder decoder_;
  MeaningReader reader_;
  NamedFiles files_;
  std::string joined_data_;
  const Syscall* syscall_ = nullptr;
};

}  // namespace pfx
