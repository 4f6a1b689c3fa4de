#include "pfx/filter/expression_matcher.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

namespace pfx {
namespace {

constexpr size_t most_joined_bytes = 2 * size_t{max_string_limit};

WideNumber number_shown(uint64_t value, Radix radix) {
  return radix == Radix::signed_decimal ? WideNumber{static_cast<int64_t>(value)} : value;
}

// As JSON's "ret".
WideNumber result_of(const Call& call) {
  if (call.error()) return -1;
  return call.gate == PFX_GATE_COMPAT ? int64_t{static_cast<uint32_t>(call.result)} : call.result;
}

// A call that is blocked, that was not seen to begin or that never returned has lasted at least
// this long. That decides a comparison only if any longer time would decide it alike.
Verdict compare_duration(const Comparison& comparison, const NumberTest& test, const Call& call) {
  const uint64_t elapsed_ns = call.exit_ns - std::min(call.entry_ns, call.exit_ns);
  const auto is_past = [&](const NumberTest::Range& range) { return range.high < elapsed_ns; };
  const bool passes = test.holds(elapsed_ns);
  const bool is_open_ended = test.holds(UINT64_MAX);
  if (call.duration_ns() || (passes && is_open_ended) ||
      std::ranges::all_of(test.ranges, is_past)) {
    return passes != comparison.is_inverted ? Verdict::yes : Verdict::no;
  }
  return call.state == CallState::blocked ? Verdict::pending : Verdict::no;
}

}  // namespace

// Tests the values that lie at a field's names. Arrays have no names, so every element counts.
class ExpressionMatcher::ArgumentSearch final : public NullSink {
 public:
  ArgumentSearch(const Comparison& comparison, const NumberTest& numbers)
      : comparison_(comparison), numbers_(numbers) {}

  void argument(unsigned /*position*/, std::string_view name, Label /*label*/) override {
    depth_ = 0;
    matched_ = after(0, name);
  }
  void begin(Compound compound, std::string_view name) override {
    if (depth_ < levels_.size()) {
      levels_[depth_] = {compound == Compound::complement ? astray : matched_,
                         compound == Compound::macro && is_conversion_macro(name)};
    }
    ++depth_;
  }
  void item(std::string_view name, Label /*label*/) override {
    const Level outer = level();
    const bool is_converted = outer.converts && outer.matched == comparison_.names.size() &&
                              name != "family" && name != "field";
    matched_ = name.empty() || is_converted ? outer.matched : after(outer.matched, name);
  }
  void end(Compound /*compound*/) override {
    matched_ = level().matched;
    depth_ -= depth_ != 0;
  }
  void omitted() override { findings.is_partial |= level().matched != astray; }

  void integer(uint64_t value, Radix radix) override { test(number_shown(value, radix)); }
  void constant(const Constant& constant) override { integer(constant.value, constant.radix); }
  void flags(const Flags& flags) override { test(flags.value); }
  void address(uint64_t address) override {
    test(address);
    lacks_text |= address != 0 && is_at_field() && !comparison_.texts.empty();
  }
  void descriptor(const Descriptor& descriptor) override { test(descriptor.number); }
  void process_id(int32_t id, IdKind /*kind*/) override { test(id); }
  void string(Bytes bytes, bool truncated, StringStyle /*style*/) override {
    if (is_at_field()) findings.add_text(comparison_, as_text(bytes), truncated);
  }

  Findings findings;
  bool lacks_text = false;  // the field was an address, where a text was looked for

 private:
  static constexpr size_t astray = SIZE_MAX;
  struct Level {
    size_t matched = astray;
    bool converts = false;
  };

  Level level() const { return depth_ - 1 < levels_.size() ? levels_[depth_ - 1] : Level{}; }
  size_t after(size_t matched, std::string_view name) const {
    const std::vector<std::string>& names = comparison_.names;
    return matched < names.size() && names[matched] == name ? matched + 1 : astray;
  }
  bool is_at_field() const { return matched_ == comparison_.names.size(); }
  void test(WideNumber number) {
    if (is_at_field()) findings.add(numbers_.holds(number));
  }

  const Comparison& comparison_;
  const NumberTest& numbers_;
  size_t matched_ = astray;  // how many of the field's names lead to the current value
  size_t depth_ = 0;
  std::array<Level, 32> levels_;
};

ExpressionMatcher::ExpressionMatcher(uint32_t string_limit, const TraceContext& context)
    : decoder_({.string_limit = string_limit,
                .style_of = [](Abi, const Syscall&) { return CallStyle{.abbreviate = false}; }},
               context) {
  joined_data_.reserve(most_joined_bytes);
}

Verdict ExpressionMatcher::match(const Expression& expression, const Call& call) {
  syscall_ = call.syscall();
  return match(expression, expression.formula(), call);
}

Verdict ExpressionMatcher::match(const Expression& expression, const Formula& formula,
                                 const Call& call) {
  if (formula.kind == Formula::Kind::comparison) {
    return compare(expression.comparisons()[formula.comparison], call);
  }
  if (formula.kind == Formula::Kind::negation) {
    const Verdict inner = match(expression, formula.parts.front(), call);
    return inner == Verdict::yes ? Verdict::no : inner == Verdict::no ? Verdict::yes : inner;
  }
  const Verdict decisive = formula.kind == Formula::Kind::any ? Verdict::yes : Verdict::no;
  Verdict verdict = decisive == Verdict::yes ? Verdict::no : Verdict::yes;
  for (const Formula& part : formula.parts) {
    const Verdict of_part = match(expression, part, call);
    if (of_part == decisive) return decisive;
    if (of_part == Verdict::pending ||
        (of_part == Verdict::undecided && verdict != Verdict::pending))
      verdict = of_part;
  }
  return verdict;
}

Verdict ExpressionMatcher::compare(const Comparison& comparison, const Call& call) {
  const Comparison::Site& site = comparison.site(call.abi, syscall_);
  if (comparison.field == Field::name) {
    return site.may_exist != comparison.is_inverted ? Verdict::yes : Verdict::no;
  }
  if (!site.may_exist) return Verdict::no;
  if (comparison.field == Field::duration) return compare_duration(comparison, site.numbers, call);
  const Findings found = search(comparison, site, call);
  if (found.has_match) return comparison.is_inverted ? Verdict::no : Verdict::yes;
  if (found.may_gain && call.state == CallState::blocked) return Verdict::pending;
  if (found.is_partial) return Verdict::undecided;
  return found.has_value && comparison.is_inverted ? Verdict::yes : Verdict::no;
}

ExpressionMatcher::Findings ExpressionMatcher::search(const Comparison& comparison,
                                                      const Comparison::Site& site,
                                                      const Call& call) {
  const NumberTest& numbers = site.numbers;
  const bool has_returned = call.state == CallState::returned;
  Findings found;
  switch (comparison.field) {
    case Field::result:
      if (has_returned) found.add(numbers.holds(result_of(call)));
      found.may_gain = true;
      return found;
    case Field::error:
      if (call.error() != 0 || (has_returned && comparison.finds_success(numbers))) {
        found.add(numbers.holds(call.error()));
      }
      found.may_gain = true;
      return found;
    case Field::pid:
      return {true, numbers.holds(call.thread->pid)};
    case Field::tid:
      return {true, numbers.holds(call.thread->tid)};
    case Field::comm:
      return {true, comparison.passes_text(call.thread->comm)};
    case Field::path:
      found.is_partial = !files_.for_each(reader_.read(call), [&](const NamedFile& file) {
        found.add(comparison.passes_text(file.path));
      });
      found.is_partial |= call.cut_short;
      return found;
    case Field::port:
    case Field::host:
      found = search_endpoints(comparison, numbers, call);
      found.may_gain = site.may_change;
      return found;
    case Field::data:
      return search_data(comparison, call);
    default: {
      if (site.place && site.always_exists) {
        return {true, numbers.holds(site.place->value_in(call.args))};
      }
      ArgumentSearch arguments(comparison, numbers);
      const bool has_exit_part = decoder_.arguments(call, CallPart::whole, arguments);
      arguments.findings.may_gain =
          has_exit_part && (site.may_change || !arguments.findings.has_value);
      // A call that fails writes no output, and one that faults had no input.
      const bool had_text = site.may_change ? call.error() == 0 : call.error() != EFAULT;
      arguments.findings.is_partial |= call.cut_short || (arguments.lacks_text && had_text);
      return arguments.findings;
    }
  }
}

// Tests a call's addresses, and both ends of the sockets that it is given or returns.
ExpressionMatcher::Findings ExpressionMatcher::search_endpoints(const Comparison& comparison,
                                                                const NumberTest& ports,
                                                                const Call& call) {
  Findings found;
  const auto test_address = [&](const SocketAddress& address) {
    if (!address.is_internet()) return;
    const auto has_host = [&](const Network& network) {
      return network.contains(mapped_ip_address(address.host()));
    };
    found.add(comparison.field == Field::port ? ports.holds(address.port)
                                              : std::ranges::any_of(comparison.networks, has_host));
  };
  const auto test_socket = [&](const Descriptor& descriptor) {
    const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
    if (target) std::ranges::for_each(internet_ends(target->endpoints()), test_address);
  };
  const CallMeaning& meaning = reader_.read(call);
  std::ranges::for_each(meaning.addresses, test_address);
  std::ranges::for_each(meaning.descriptors, test_socket);
  if (meaning.returned && syscall_->in(SyscallClass::net)) test_socket(*meaning.returned);
  found.is_partial = call.cut_short || meaning.lacks_listed;
  return found;
}

// The buffers of one message are joined, as far as none was cut, since its reader sees one stream.
ExpressionMatcher::Findings ExpressionMatcher::search_data(const Comparison& comparison,
                                                           const Call& call) {
  struct Run {
    const Comparison& comparison;
    Findings found;
    int message = -1;
    bool is_open = false;

    void close(std::string& bytes, bool is_truncated) {
      if (std::exchange(is_open, false)) found.add_text(comparison, bytes, is_truncated);
      bytes.clear();
    }
  } run{comparison};
  for_each_data_buffer(call, [this, &run](const DataBuffer& buffer) {
    const std::string_view bytes = as_text(buffer.bytes);
    const bool is_full = joined_data_.size() + bytes.size() > most_joined_bytes;
    if (buffer.message_index != run.message || is_full) run.close(joined_data_, is_full);
    run.message = buffer.message_index;
    run.is_open = true;
    joined_data_ += bytes;
    if (bytes.size() < buffer.length) run.close(joined_data_, true);
  });
  run.close(joined_data_, false);
  run.found.may_gain = !run.found.has_value;
  // A buffer that the kernel could not read either holds no data to be missed.
  run.found.is_partial = call.cut_short || (run.found.is_partial && call.error() != EFAULT);
  return run.found;
}

}  // namespace pfx
