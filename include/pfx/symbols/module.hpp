#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "pfx/symbols/cfi_rule.hpp"
#include "pfx/symbols/debug_files.hpp"
#include "pfx/symbols/debug_info.hpp"
#include "pfx/symbols/elf_file.hpp"
#include "pfx/symbols/exidx.hpp"
#include "pfx/symbols/symbol_table.hpp"

namespace pfx {

// For code without tables that is known to keep a frame pointer.
struct FramePointerRule {};
// aarch64's signal trampoline, which has no tables.
struct SignalReturnRule {};
using UnwindRule =
    std::variant<std::monostate, CfiRule, ExidxRule, GoRule, FramePointerRule, SignalReturnRule>;

// A program or library with its debug files. Addresses are those it was linked at.
//
// The files are opened at once, while they are in reach; their tables are read on first use.
class Module {
 public:
  // `path` is the file's name below each of `roots`, where its debug files are looked for.
  Module(std::unique_ptr<ElfFile> file, const std::string& path, FileRoots roots);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  const ElfFile& file() const { return *file_; }
  // A part of the file could not be read, so names and rules may be missing.
  bool is_incomplete() const { return file_->image().is_incomplete(); }
  size_t fetched_bytes() const;
  // Closes its files. What has been read of them stays.
  void let_go();
  // A process has mapped it: its files are opened again if need be, and are now also found here.
  void hold(const std::vector<FilePlace>& places, const std::vector<std::string>& roots);

  const SymbolTable& symbols();
  DebugInfo* debug_info();  // null without DWARF
  const GoTable& go_table();
  // As DebugInfo::functions(), or else from Go's own table.
  std::vector<SourceFunction> source_functions(uint64_t address);

  UnwindRule unwind_rule(uint64_t address);
  // Whether threads begin here, so that there is no caller to find.
  bool starts_thread(uint64_t address, bool is_innermost);
  std::optional<uint64_t> function_start(uint64_t address);
  // The function's start, or failing that any address in it that decoding can begin at.
  std::optional<uint64_t> instruction_before(uint64_t address);

  // The variable and member, or else symbol+offset, at an address.
  std::optional<Variable> describe(uint64_t address);
  // The same without the type, remembered; empty if there is none. Valid until the next question.
  std::string_view name_at(uint64_t address);
  // The symbol that the loader resolves into this slot; empty for any other address.
  std::string_view import_at(uint64_t address);
  // The text of that line; empty if the file is missing, or not for the module's owner to read.
  std::string source_line(const SourcePosition& position) const;

 private:
  bool keeps_frame_pointer(uint64_t address);
  Dwarf_CFI* eh_frame();
  const ExidxTable& exidx();
  std::array<const ElfFile*, 3> files() const;  // the missing ones are null

  FileRoots roots_;
  std::unique_ptr<ElfFile> file_;
  std::unique_ptr<ElfFile> debug_file_;
  std::unique_ptr<ElfFile> shared_debug_file_;
  std::unique_ptr<ElfFile> debug_data_;
  std::optional<GoTable> go_table_;
  std::optional<SymbolTable> symbols_;
  std::optional<std::unique_ptr<DebugInfo>> debug_info_;
  std::optional<bool> holds_v8_;
  std::optional<Dwarf_CFI*> eh_frame_;
  std::optional<ExidxTable> exidx_;
  std::optional<std::unordered_map<uint64_t, std::string_view>> imports_;
  std::unordered_map<uint64_t, std::string> names_;
};

}  // namespace pfx
