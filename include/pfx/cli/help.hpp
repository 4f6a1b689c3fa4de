// What the program says about itself.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pfx/cli/option_table.hpp"

namespace pfx {

inline constexpr std::string_view version = "0.1.0";

struct Example {
  std::string_view arguments;
  std::string_view purpose;
};
std::span<const Example> examples();

struct OptionSection {
  std::string_view title;
  std::vector<const Option*> options;
};
// The options that are shown to users, under their headings.
std::vector<OptionSection> option_sections(const OptionTable& table);

// "-o, --output=FILE"
std::string option_synopsis(const Option& option);

std::string help_text(const OptionTable& table);
std::string version_text();
// A line for each syscall of the ABI: its number, then its name.
std::string syscall_list(std::string_view abi);

}  // namespace pfx
