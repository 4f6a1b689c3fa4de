// The languages whose frames are shown. Each has a folder here, and a row in languages.cpp.
#pragma once

#include <functional>
#include <string_view>

#include "pfx/symbols/process_runtimes.hpp"

namespace pfx {

// What a language's support is made from. All of it outlives the Language.
struct LanguageTools {
  FileAccess& files;
  // The contents of a BPF array that has the flag BPF_F_MMAPABLE.
  std::function<std::span<std::byte>(const char* name)> shared_map;
  bool is_snapshot = false;  // only what threads wait for at the end is shown
};

Languages all_languages(const LanguageTools& tools);

// Tells the user that a runtime's frames cannot be shown. Each language does so once in a trace.
class UnreadRuntimeHint {
 public:
  // `what` is like "Python 3.8"; `remedy` says what would be read.
  void give(std::string_view what, std::string_view remedy);

 private:
  bool was_given_ = false;
};

}  // namespace pfx
