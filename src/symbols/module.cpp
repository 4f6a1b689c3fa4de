#include "pfx/symbols/module.hpp"

#include <fmt/core.h>

#include "pfx/symbols/code_patterns.hpp"
#include "pfx/symbols/debug_files.hpp"

namespace pfx {
namespace {

using namespace std::string_view_literals;

// Start-up code is a few instructions long, and often has neither a size nor unwind tables.
constexpr uint64_t entry_code_bytes = 128;
constexpr size_t max_source_bytes = 16 << 20;
constexpr size_t max_source_line_length = 160;
constexpr size_t max_remembered_names = 1 << 16;
constexpr size_t max_frame_index_bytes = 64 << 20;

// The last function that .eh_frame_hdr lists at or before the address.
std::optional<uint64_t> indexed_function_start(const ElfFile& file, uint64_t address) {
  // Version 1, then the encodings that every linker uses: 32-bit pointer, count and offsets.
  constexpr std::string_view layout = "\x01\x1b\x03\x3b";
  constexpr size_t header_bytes = 12, entry_bytes = 8;
  const Segment* segment = file.segment_of_type(PT_GNU_EH_FRAME);
  if (!segment) return std::nullopt;
  const auto index =
      file.read(segment->address, std::min<uint64_t>(segment->file_size, max_frame_index_bytes));
  if (!as_text(index).starts_with(layout)) return std::nullopt;
  std::optional<uint64_t> start;
  for (size_t at = header_bytes; at + entry_bytes <= index.size(); at += entry_bytes) {
    const uint64_t function = segment->address + load<int32_t>(Bytes(index).subspan(at));
    if (function > address) break;
    start = function;
  }
  return start;
}

std::string line_of(std::string_view text, uint32_t number) {
  for (uint32_t line = 1; line < number; ++line) {
    const size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  text = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::string line(text.substr(0, max_source_line_length));
  std::ranges::replace(line, '\t', ' ');
  return line;
}

}  // namespace

Module::Module(std::unique_ptr<ElfFile> file, const std::string& path, FileRoots roots)
    : roots_(std::move(roots)), file_(std::move(file)) {
  if (!file_->has_section(".debug_info")) debug_file_ = find_debug_file(*file_, path, roots_);
  shared_debug_file_ = find_shared_debug_file(debug_file_ ? *debug_file_ : *file_, path, roots_);
}

Module::~Module() {
  if (eh_frame_ && *eh_frame_) dwarf_cfi_end(*eh_frame_);
}

std::array<const ElfFile*, 3> Module::files() const {
  return {file_.get(), debug_file_.get(), shared_debug_file_.get()};
}

size_t Module::fetched_bytes() const {
  size_t bytes = debug_data_ ? debug_data_->image().fetched_bytes() : 0;
  for (const ElfFile* elf : files()) bytes += elf ? elf->image().fetched_bytes() : 0;
  return bytes;
}

void Module::let_go() {
  for (const ElfFile* elf : files()) {
    if (ForeignFile* file = elf ? elf->image().file() : nullptr) file->let_go();
  }
}

void Module::hold(const std::vector<FilePlace>& places, const std::vector<std::string>& roots) {
  roots_.folders = roots;
  if (ForeignFile* file = file_->image().file()) file->hold(places);
  for (const ElfFile* elf : {debug_file_.get(), shared_debug_file_.get()}) {
    if (!elf) continue;
    ForeignFile& file = *elf->image().file();
    std::vector<FilePlace> below_roots(roots.size());
    std::ranges::transform(roots, below_roots.begin(), [&](const std::string& root) {
      return FilePlace{root, file.place().path};
    });
    file.hold(below_roots);
  }
}

const GoTable& Module::go_table() {
  if (!go_table_) go_table_.emplace(*file_);
  return *go_table_;
}

const SymbolTable& Module::symbols() {
  if (!symbols_) {
    if (!debug_file_) debug_data_ = unpack_debug_data(*file_);
    symbols_.emplace(*file_, (debug_file_ ? debug_file_ : debug_data_).get(), go_table());
  }
  return *symbols_;
}

DebugInfo* Module::debug_info() {
  if (!debug_info_) {
    debug_info_ = DebugInfo::open(debug_file_ ? *debug_file_ : *file_, shared_debug_file_.get());
  }
  return debug_info_->get();
}

std::vector<SourceFunction> Module::source_functions(uint64_t address) {
  DebugInfo* const info = debug_info();
  std::vector<SourceFunction> found;
  if (info) found = info->functions(address);
  if (!found.empty()) return found;
  for (const GoTable::Level& level : go_table().levels(address)) {
    found.push_back(
        {std::string(level.function), level.start, {std::string(level.file), {}, level.line}});
  }
  return found;
}

Dwarf_CFI* Module::eh_frame() {
  if (eh_frame_) return *eh_frame_;
  file_->fetch_sections(".eh_frame");
  // Without section headers, all that is known is that the tables lie beside their index.
  const Segment* index = file_->segment_of_type(PT_GNU_EH_FRAME);
  const Segment* home = index ? file_->loaded_segment_at(index->address) : nullptr;
  if (home && !file_->has_section(".eh_frame")) file_->image().fetch(home->offset, home->file_size);
  eh_frame_ = is_incomplete() ? nullptr : dwarf_getcfi_elf(file_->handle());
  return *eh_frame_;
}

const ExidxTable& Module::exidx() {
  if (!exidx_) exidx_.emplace(*file_);
  return *exidx_;
}

UnwindRule Module::unwind_rule(uint64_t address) {
  const Cpu* cpu = cpu_of_machine(file_->machine());
  if (!cpu) return {};
  if (cpu->machine == EM_AARCH64 && is_aarch64_signal_return(*file_, address)) {
    return SignalReturnRule{};
  }
  if (const auto rule = go_table().rule(address)) return *rule;
  if (auto rule = CfiRule::find(eh_frame(), *cpu, address)) return std::move(*rule);

  std::optional<ExidxRule> arm_rule;
  if (cpu->machine == EM_ARM) arm_rule = exidx().find(address);
  // .debug_frame is exact at every instruction, but does not mark signal frames.
  const bool has_debug_frame = (debug_file_ ? debug_file_ : file_)->has_section(".debug_frame");
  if (has_debug_frame && !(arm_rule && arm_rule->is_signal_frame()) && debug_info()) {
    if (auto rule = CfiRule::find(debug_info()->call_frames(), *cpu, address)) {
      return std::move(*rule);
    }
  }
  if (arm_rule) return std::move(*arm_rule);
  if (keeps_frame_pointer(address)) return FramePointerRule{};
  return {};
}

bool Module::keeps_frame_pointer(uint64_t address) {
  if (file_->machine() == EM_ARM) return false;
  if (file_->machine() == EM_AARCH64 || file_->has_section(".gopclntab")) return true;
  const Symbol* function = symbols().find(address);
  // The vDSO is built with frame pointers, though its i386 code may save them late.
  if (function && function->name.starts_with("__vdso_")) return true;
  // V8's builtins run in the frames of the code that it generates. Once it is stripped, they are
  // its code that has neither tables nor names.
  if (function) {
    return function->name.starts_with("Builtins_") ||
           saves_x86_frame_pointer(*file_, function->address);
  }
  if (!holds_v8_) holds_v8_ = symbols().has_name_with_prefix("_ZN2v87Isolate");
  return *holds_v8_;
}

bool Module::starts_thread(uint64_t address, bool is_innermost) {
  if (file_->machine() == EM_ARM && exits_arm_thread(*file_, address + 1)) return true;
  if (const Symbol* function = symbols().find(address)) {
    return function->address == (file_->entry() & ~uint64_t{1}) ||
           function->name == "_dl_start_user" ||
           (!is_innermost && (function->name == "clone" || function->name == "start_thread"));
  }
  return file_->entry() != 0 && address - file_->entry() < entry_code_bytes;
}

std::optional<uint64_t> Module::function_start(uint64_t address) {
  if (const Symbol* function = symbols().find(address)) return function->address;
  if (file_->machine() == EM_ARM) return exidx().entry_start(address);
  return indexed_function_start(*file_, address);
}

std::optional<uint64_t> Module::instruction_before(uint64_t address) {
  if (const auto start = function_start(address)) return start;
  // A static program has no index, but each row of its unwind table begins at an instruction.
  Dwarf_Frame* row = nullptr;
  if (dwarf_cfi_addrframe(eh_frame(), address, &row) != 0) return std::nullopt;
  Dwarf_Addr start = 0;
  dwarf_frame_info(row, &start, nullptr, nullptr);
  std::free(row);
  return start;
}

std::optional<Variable> Module::describe(uint64_t address) {
  const Symbol* symbol = symbols().find(address);
  if (DebugInfo* info = symbol && symbol->is_code ? nullptr : debug_info()) {
    if (auto variable = info->variable(address, symbol)) return variable;
  }
  if (!symbol) return std::nullopt;
  Variable named{demangle(symbol->name), {}};
  if (address != symbol->address) named.path += fmt::format("+{:#x}", address - symbol->address);
  return named;
}

std::string_view Module::name_at(uint64_t address) {
  if (names_.size() >= max_remembered_names) names_.clear();
  const auto [entry, is_new] = names_.try_emplace(address);
  if (is_new) entry->second = describe(address).value_or(Variable{}).path;
  return entry->second;
}

std::string_view Module::import_at(uint64_t address) {
  if (!imports_) imports_ = imported_symbols(*file_);
  const auto found = imports_->find(address);
  return found == imports_->end() ? ""sv : found->second;
}

std::string Module::source_line(const SourcePosition& position) const {
  const std::string path =
      position.file.starts_with('/') ? position.file : position.directory + '/' + position.file;
  const ForeignFile* program = file_->image().file();
  for (const std::string& root : roots_.folders) {
    const auto source = program ? ForeignFile::open(*roots_.access, {root, path}) : nullptr;
    if (!source) continue;
    // The program chose this path, and the tracer may be able to read far more than its owner.
    const FileStatus& status = source->status();
    if (status.owner != program->status().owner && !status.is_public) continue;
    const auto text = source->read(0, std::min<uint64_t>(status.size, max_source_bytes));
    return text ? line_of(as_text(*text), position.line) : "";
  }
  return {};
}

}  // namespace pfx
