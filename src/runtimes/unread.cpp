// The runtimes whose frames are not read. A stack that passes through one gets a hint.
#include <algorithm>
#include <array>

#include "pfx/base/words.hpp"
#include "pfx/runtimes/languages.hpp"

namespace pfx {
namespace {

struct UnreadKind {
  std::string_view name;
  std::string_view files;  // less "lib" and any version
};

constexpr auto unread_kinds = std::to_array<UnreadKind>({
    {"Ruby", "ruby"},
    {"Perl", "perl"},
    {"PHP", "php,php-fpm,php-cgi"},
    {"PyPy", "pypy,pypy-c"},
    {".NET", "coreclr,mono-sgen,monosgen"},
    {"Erlang", "beam"},
    {"Lua", "lua,luajit"},
    {"Tcl", "tcl"},
    {"Julia", "julia-internal"},
});

// "ruby" for "/usr/lib/libruby-3.1.so.3.1", and for "/usr/bin/ruby3.1".
std::string_view stem_of(std::string_view path) {
  std::string_view name = file_name(path);
  if (name.starts_with("lib")) name.remove_prefix(3);
  name = name.substr(0, name.find('.'));
  return name.substr(0, name.find_last_not_of("0123456789-") + 1);
}

// A program may link such a library and never run it, so the hint waits for a frame there.
class UnreadRuntime final : public Runtime {
 public:
  UnreadRuntime(const MappedFile& file, std::string_view name, UnreadRuntimeHint& hint)
      : file_(&file), name_(name), hint_(hint) {}

  void add_frames(const StackSample& /*sample*/, std::vector<RawFrame>& frames) override {
    const auto is_inside = [this](const RawFrame& frame) {
      return frame.region && frame.region->file.get() == file_;
    };
    if (!file_ || std::ranges::none_of(frames, is_inside)) return;
    hint_.give(name_, "those of CPython, HotSpot and Go are read");
    file_ = nullptr;
  }

 private:
  const MappedFile* file_;  // null once the hint has been given
  std::string_view name_;
  UnreadRuntimeHint& hint_;
};

class UnreadLanguages final : public Language {
 public:
  void examine(MappedFile& file) override {
    const std::string_view stem = stem_of(file.path);
    for (size_t index = 0; index < unread_kinds.size() && !file.start_runtime; ++index) {
      if (std::ranges::count(split(unread_kinds[index].files), stem) == 0) continue;
      file.start_runtime = [this, index](const RuntimeHost& host) {
        return std::make_unique<UnreadRuntime>(host.file, unread_kinds[index].name, hints_[index]);
      };
    }
  }

 private:
  std::array<UnreadRuntimeHint, unread_kinds.size()> hints_;
};

}  // namespace

std::unique_ptr<Language> unread_languages(const LanguageTools& /*tools*/) {
  return std::make_unique<UnreadLanguages>();
}

}  // namespace pfx
