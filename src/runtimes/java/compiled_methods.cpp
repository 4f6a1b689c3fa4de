#include "pfx/runtimes/java/compiled_methods.hpp"

#include <elf.h>

#include <algorithm>

namespace pfx {
namespace {

constexpr size_t max_inlined_methods = 256;
constexpr uint64_t c2_tier = 4;
constexpr uint32_t max_null_checks = 1 << 14;
constexpr uint64_t max_null_handler_bytes = 160;
// A method begins by touching the stack below its frame. On aarch64 that is the third instruction.
constexpr uint64_t aarch64_stack_probe_offset = 8;

}  // namespace

CompiledMethods::Place CompiledMethods::place(VmFields& fields, std::string_view address,
                                              VmFields::Names offset) {
  const Place found{fields.optional({address}), fields.optional(offset)};
  fields.require(found.address || found.offset);
  return found;
}

// Up to 22, an nmethod holds all its tables. Later ones have most in `immutable_data_`, in another
// order, and from 25 the methods that they refer to in `mutable_data_`.
CompiledMethods::CompiledMethods(VmFields& fields, JavaMethods& methods, const JvmTraits& traits)
    : memory_(fields.memory()),
      methods_(methods),
      machine_(traits.machine),
      describes_all_code_(traits.describes_all_code),
      version_(fields.version()),
      method_(fields.required({"nmethod::_method", "CompiledMethod::_method"})),
      compile_id_(fields.required({"nmethod::_compile_id"})),
      tier_(fields.required({"nmethod::_comp_level"})),
      original_pc_(fields.required({"nmethod::_orig_pc_offset"})),
      immutable_data_(fields.optional({"nmethod::_immutable_data"})),
      mutable_data_(fields.optional({"CodeBlob::_mutable_data"})),
      data_(fields.required({"CodeBlob::_data_offset"})),
      metadata_(mutable_data_ ? VmField{} : fields.required({"nmethod::_metadata_offset"})),
      relocation_bytes_(mutable_data_ ? fields.required({"CodeBlob::_relocation_size"})
                                      : VmField{}),
      code_(place(fields, "CodeBlob::_code_begin", {"CodeBlob::_code_offset"})),
      verified_entry_(
          place(fields, "nmethod::_verified_entry_point", {"nmethod::_verified_entry_offset"})),
      scopes_(
          place(fields, "CompiledMethod::_scopes_data_begin", {"nmethod::_scopes_data_offset"})),
      deopt_handler_(
          place(fields, "CompiledMethod::_deopt_handler_begin",
                {"nmethod::_deopt_handler_offset", "nmethod::_deopt_handler_entry_offset"})),
      deopt_handle_handler_{fields.optional({"CompiledMethod::_deopt_mh_handler_begin"}),
                            fields.optional({"nmethod::_deopt_mh_handler_offset"})},
      points_(fields.required({"nmethod::_scopes_pcs_offset"})),
      points_end_(fields.required(
          {immutable_data_ ? "nmethod::_scopes_data_offset" : "nmethod::_dependencies_offset"})),
      null_checks_(fields.required({"nmethod::_nul_chk_table_offset"})),
      null_checks_end_(fields.required(
          {immutable_data_ ? "nmethod::_handler_table_offset" : "nmethod::_nmethod_end_offset"})),
      point_pc_(fields.required({"PcDesc::_pc_offset"})),
      point_scope_(fields.required({"PcDesc::_scope_decode_offset"})),
      point_bytes_(fields.size_of("PcDesc")) {}

bool CompiledMethods::describe(uint64_t nmethod, uint64_t pc, FrameStop stop, CodeSite& site) {
  site.compile_id = static_cast<uint32_t>(compile_id_.of(nmethod));
  JavaMethod* const method = methods_.find(method_.of(nmethod), std::nullopt);
  if (!method) return false;
  const uint64_t entry = verified_entry_.of(nmethod, code_.of(nmethod, nmethod));
  const bool is_unbuilt = stop == FrameStop::signal &&
                          pc - entry <= (machine_ == EM_AARCH64 ? aarch64_stack_probe_offset : 0);
  if (stop == FrameStop::tick) {
    site.progress = pc <= entry ? FrameProgress::absent
                                : frame_progress_at(memory_, machine_, pc, site.frame_bytes);
    if (!describe_running(nmethod, *method, pc, site)) return false;
  } else if (is_unbuilt || method->is_native) {
    site.kind = is_unbuilt                  ? CodeSite::running
                : stop == FrameStop::signal ? CodeSite::dead_end
                                            : CodeSite::native;
    site.progress = FrameProgress::absent;
    if (!method->is_hidden) site.frame_ids.push_back(methods_.frame_of(*method, 0, false));
  } else if (!describe_bytecode(nmethod, *method, pc, stop, site)) {
    return false;
  }
  // Its parts were read at different moments, so it must have lasted through all of them.
  return memory_.value_now<uint32_t>(nmethod + compile_id_.offset) == site.compile_id;
}

bool CompiledMethods::describe_bytecode(uint64_t nmethod, JavaMethod& method, uint64_t pc,
                                        FrameStop stop, CodeSite& site) {
  if (pc == deopt_handler_.of(nmethod, nmethod) ||
      pc == deopt_handle_handler_.of(nmethod, nmethod)) {
    site.kind = CodeSite::deoptimized;
    site.original_pc_offset = original_pc_.signed_of(nmethod);
    return true;
  }
  uint64_t scope = stop == FrameStop::signal ? scope_of_null_check(nmethod, pc) : 0;
  if (const Point point = first_point_from(nmethod, pc); scope == 0 && point.pc == pc)
    scope = point.scope;
  site.kind = scope != 0 ? CodeSite::sized : CodeSite::undescribed;
  if (scope != 0) return add_frames(nmethod, scope, site);
  // Only at a call, such as that which leaves a contended monitor, is the frame sure to be its own.
  if (stop == FrameStop::call && !method.is_hidden)
    site.frame_ids.push_back(methods_.frame_without_line(method));
  return true;
}

// As a rule only safepoints have records, and the nearest is often of another inlined method. Where
// all code has them, each stands for the instructions that lead up to it.
bool CompiledMethods::describe_running(uint64_t nmethod, JavaMethod& method, uint64_t pc,
                                       CodeSite& site) {
  site.kind = CodeSite::running;
  if (describes_all_code_ && !method.is_native && site.progress == FrameProgress::whole) {
    if (const uint64_t scope = first_point_from(nmethod, pc + 1).scope)
      return add_frames(nmethod, scope, site);
  }
  if (!method.is_hidden) site.frame_ids.push_back(methods_.frame_without_line(method));
  return true;
}

uint64_t CompiledMethods::metadata_of(uint64_t nmethod) const {
  if (mutable_data_) return mutable_data_.of(nmethod) + relocation_bytes_.of(nmethod);
  return nmethod + (immutable_data_ ? data_.of(nmethod) : 0) + metadata_.of(nmethod);
}

CompiledMethods::Point CompiledMethods::first_point_from(uint64_t nmethod, uint64_t pc) const {
  const uint64_t code = code_.of(nmethod, nmethod),
                 first = tables_of(nmethod) + points_.of(nmethod);
  uint64_t low = 0, high = (points_end_.of(nmethod) - points_.of(nmethod)) / point_bytes_;
  Point found;
  while (low < high) {
    const uint64_t middle = low + (high - low) / 2, record = first + middle * point_bytes_;
    const Point point{code + point_pc_.signed_of(record), point_scope_.of(record)};
    if (point.pc < pc) {
      low = middle + 1;
    } else {
      found = point;
      high = middle;
    }
  }
  return found;
}

// An access that stands in for a null check has no record. A table gives the code that runs if it
// faults, and C1's calls the JVM at once, from the same bytecode.
uint64_t CompiledMethods::scope_of_null_check(uint64_t nmethod, uint64_t pc) const {
  if (null_checks_.of(nmethod) == null_checks_end_.of(nmethod)) return 0;
  const uint64_t code = code_.of(nmethod, nmethod),
                 table = tables_of(nmethod) + null_checks_.of(nmethod);
  const auto word = [&](uint64_t index) {
    return memory_.value<uint32_t>(table + index * 4).value_or(0);
  };
  for (uint64_t row = 0, rows = std::min(word(0), max_null_checks); row < rows; ++row) {
    if (code + word(1 + 2 * row) != pc) continue;
    const uint64_t handler = code + word(2 + 2 * row);
    const Point call = first_point_from(nmethod, handler + 1);
    if (call.pc - handler > max_null_handler_bytes) return 0;
    return (tier_.of(nmethod) & 0xff) < c2_tier || reports_null(handler, call.pc) ? call.scope : 0;
  }
  return 0;
}

// C2's may instead throw by itself, and go on to the catch block. If it calls the JVM, it passes
// the reason: for a null check, ~8 to ~15. x86's instructions are not told apart, so any byte that
// could begin a jump ends the search.
bool CompiledMethods::reports_null(uint64_t start, uint64_t end) const {
  const bool is_arm = machine_ == EM_AARCH64;
  for (uint64_t at = start; at < end; at += is_arm ? 4 : 1) {
    const uint64_t code = memory_.pointer(at), byte = code & 0xff;
    const bool passes_reason = is_arm ? (code & 0xffffff1f) == 0x12800101       // movn w1
                                      : (code & 0xfffffff8ff) == 0xfffffff0be;  // mov esi
    if (passes_reason) return true;
    if (is_arm ? (code & 0xfc000000) == 0x14000000 : byte == 0xe9 || byte == 0xeb) break;
  }
  return false;
}

// A scope is the offset of its caller's, the number of its method, and its bytecode's index plus 1.
bool CompiledMethods::add_frames(uint64_t nmethod, uint64_t scope, CodeSite& site) {
  struct Level {
    uint64_t method = 0;
    uint32_t bytecode_index = 0;
  };
  std::vector<Level> levels;
  const uint64_t scopes = scopes_.of(nmethod, tables_of(nmethod)), metadata = metadata_of(nmethod);
  while (scope != 0 && levels.size() < max_inlined_methods) {
    PackedNumbers numbers(memory_, scopes + scope, version_);
    scope = numbers.next();
    const uint64_t method = memory_.pointer(metadata + (uint64_t{numbers.next()} - 1) * 8);
    levels.push_back({method, std::max(numbers.next(), 1U) - 1});
  }
  if (scope != 0 || levels.back().method != method_.of(nmethod)) return false;
  for (auto level = levels.rbegin(); level != levels.rend(); ++level) {
    JavaMethod* const method = methods_.find(level->method, std::nullopt);
    if (!method || level->bytecode_index >= std::max<uint64_t>(method->code_size, 1)) return false;
    if (method->is_hidden) continue;
    site.frame_ids.push_back(
        methods_.frame_of(*method, level->bytecode_index, !site.frame_ids.empty()));
  }
  std::ranges::reverse(site.frame_ids);
  return true;
}

}  // namespace pfx
