#include "pfx/target/script.hpp"

#include <algorithm>

#include "pfx/base/words.hpp"
#include "pfx/records/wire.h"

namespace pfx {
namespace {

// Each member is a list with commas.
struct Interpreter {
  std::string_view names;     // without their version
  std::string_view valued;    // the options whose value is the next word
  std::string_view inlines;   // the options that give code in the place of a script
  std::string_view commands;  // words that come before the script
};

constexpr Interpreter interpreters[] = {
    {"python,pypy", "-W,-X,--check-hash-based-pycs", "-c,-m,-"},
    {"sh,bash,dash,ash,ksh,mksh,zsh,fish,csh,tcsh", "-o,+o,-O,+O,--rcfile,--init-file", "-c,-s"},
    {"perl", "-I", "-e,-E,-"},
    {"ruby", "-I,-r,-C,-E", "-e,-"},
    {"node,nodejs,bun,deno", "-r,--require,--import,--loader", "-e,-p,--eval,--print,-", "run"},
    {"php", "-c,-d", "-r"},
    {"lua,luajit", "-l,-e", "-"},
    {"tclsh,wish,expect,guile,julia,racket,raku,pwsh", "", "-c,-e"},
};

bool is_listed(std::string_view word, std::string_view list) {
  return std::ranges::count(split(list), word) != 0;
}

// "-uc" ends as "-c" does. Perl's "-MFile" does not, since its first letter takes the rest.
bool is_option_of(std::string_view word, std::string_view list) {
  const bool is_cluster = word.size() > 2 && word.starts_with('-') &&
                          word.find_first_not_of("abcdefghijklmnopqrstuvwxyzBOS", 1) == word.npos;
  return is_listed(word, list) || (is_cluster && is_listed(std::string{'-', word.back()}, list));
}

std::string_view first_operand(std::span<const std::string> words, const Interpreter& interpreter) {
  for (size_t index = 0; index < words.size(); index++) {
    const std::string& word = words[index];
    if (is_option_of(word, interpreter.inlines)) break;
    if (is_option_of(word, interpreter.valued)) {
      index++;
    } else if (!word.starts_with('-') && !word.starts_with('+') &&
               !is_listed(word, interpreter.commands)) {
      return word;
    }
  }
  return {};
}

}  // namespace

std::string_view script_of(std::span<const std::string> arguments, std::string_view comm) {
  if (arguments.empty()) return {};
  const std::span<const std::string> words = arguments.subspan(1);
  // The kernel names a process after the script that it starts, whatever the interpreter.
  const auto named = std::ranges::find_if(words, [&](std::string_view word) {
    return file_name(word).substr(0, PFX_COMM_BYTES - 1) == comm;
  });
  std::string_view program = file_name(arguments.front());
  if (named != words.end() && program.substr(0, PFX_COMM_BYTES - 1) != comm) return *named;

  // Under env, and when it is run by hand, the process has the interpreter's name.
  program = program.substr(0, program.find_first_of("0123456789"));
  for (const Interpreter& interpreter : interpreters) {
    if (is_listed(program, interpreter.names)) return first_operand(words, interpreter);
  }
  return {};
}

}  // namespace pfx
