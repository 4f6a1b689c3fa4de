// The options of the core, by area. Summaries, formats, scopes and code declare theirs beside
// their own settings.
#pragma once

#include <string_view>

#include "pfx/cli/config.hpp"
#include "pfx/cli/option_table.hpp"

namespace pfx {

// Every option. The handlers write to `config`.
OptionTable make_option_table(Config& config);

// Declares -e, once the options that it leads to are in the table.
void declare_expression_option(OptionTable& table);
// The NAMEs of -e NAME=SET that are supported, without their other spellings.
std::vector<std::string_view> qualifier_names();

void declare_target_options(OptionTable& table, Config& config);
void finish_target_options(Config& config);
void declare_filter_options(OptionTable& table, Config& config);
void finish_filter_options(Config& config);
void declare_text_options(OptionTable& table, Config& config);
void declare_output_options(OptionTable& table, Config& config);
void finish_output_options(Config& config);

NumberSet parse_descriptor_set(std::string_view text);

}  // namespace pfx
