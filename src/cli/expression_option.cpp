// -e NAME=SET, which is another way to write --NAME=SET.
#include <algorithm>
#include <array>
#include <map>

#include "pfx/base/values.hpp"
#include "pfx/cli/options.hpp"

namespace pfx {
namespace {

// The first spelling of each is its long option.
constexpr std::array<std::string_view, 13> supported{
    "trace,t",
    "trace-fds,trace-fd,fds,fd",
    "signal,signals,s",
    "status",
    "abbrev,a",
    "verbose,v",
    "raw,x",
    "read,reads,r",
    "write,writes,w",
    "quiet,silent,silence,q",
    "decode-fds,decode-fd",
    "decode-pids,decode-pid",
    "namespace",
};
constexpr std::array<std::string_view, 4> refused{"inject", "fault", "kvm", "secontext"};

using Handlers = std::map<std::string_view, Option::Handler>;

void run_expression(const Handlers& handlers, std::string_view expression) {
  const size_t equals = expression.find('=');
  if (equals == std::string_view::npos) return handlers.at("trace")(expression);
  const auto found = handlers.find(expression.substr(0, equals));
  if (found == handlers.end()) {
    throw BadValue("what comes before '=' must be one of " + join(qualifier_names(), ", "));
  }
  found->second(expression.substr(equals + 1));
}

}  // namespace

std::vector<std::string_view> qualifier_names() {
  std::vector<std::string_view> names;
  names.reserve(supported.size());
  for (const std::string_view spellings : supported) names.push_back(split(spellings).front());
  return names;
}

void declare_expression_option(OptionTable& table) {
  Handlers handlers;
  const auto add = [&](std::string_view spellings) {
    const std::vector<std::string_view> names = split(spellings);
    const auto option = std::ranges::find(table.options(), names.front(), &Option::long_name);
    for (const std::string_view name : names) handlers[name] = option->handler;
  };
  std::ranges::for_each(supported, add);
  std::ranges::for_each(refused, add);
  table.section("Filter");
  table.value("-e", "[NAME=]SET", "the same as --NAME=SET; NAME is trace if left out",
              [handlers](std::string_view expression) { run_expression(handlers, expression); });
}

}  // namespace pfx
