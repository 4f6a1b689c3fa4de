#pragma once

#include <vector>

#include "pfx/runtimes/java/frame_progress.hpp"
#include "pfx/runtimes/java/methods.hpp"

namespace pfx {

// Why a frame is at its address.
enum class FrameStop : uint8_t { call, signal, tick };

// What a frame at one address of generated code stands for, and how it is left.
struct CodeSite {
  enum Kind : uint8_t {
    interpreted,
    sized,        // compiled code or a stub, whose caller lies `frame_bytes` further on
    undescribed,  // compiled code, at a place of which the compiler has recorded nothing
    deoptimized,  // its true address is kept in the frame, at `original_pc_offset`
    running,      // compiled code, with as much of its frame as `progress` says
    native,       // the wrapper of a native method; it keeps a frame pointer, as the next two do
    entry,        // a stub through which native code calls Java
    routine,      // another stub, which may stand for frames, as those of a virtual thread do
    any_stub,     // where a tick has found it, with as much of a frame as it may have
    dead_end,
  };

  Kind kind = dead_end;
  FrameProgress progress = FrameProgress::whole;
  uint64_t frame_bytes = 0;
  int32_t original_pc_offset = 0;
  uint32_t compile_id = 0;
  std::vector<uint32_t> frame_ids;  // innermost first
  bool is_permanent = false;

  bool operator==(const CodeSite&) const = default;
  bool has_serial() const { return compile_id != 0; }
  size_t bytes() const { return frame_ids.size() * sizeof(uint32_t); }
};

struct JvmTraits {
  uint16_t machine = 0;
  bool describes_all_code = false;  // -XX:+DebugNonSafepoints
};

// Reads what the compilers record in an nmethod: which methods are active at each of its calls.
class CompiledMethods {
 public:
  CompiledMethods(VmFields& fields, JavaMethods& methods, const JvmTraits& traits);

  // Fills in the site, and returns whether it could.
  bool describe(uint64_t nmethod, uint64_t pc, FrameStop stop, CodeSite& site);

 private:
  // A place in an nmethod, which some versions keep as an address and others as an offset.
  struct Place {
    VmField address;
    VmField offset;

    uint64_t of(uint64_t nmethod, uint64_t base) const {
      return address ? address.of(nmethod) : base + offset.signed_of(nmethod);
    }
  };
  // The record of a call or a safepoint.
  struct Point {
    uint64_t pc = 0;
    uint64_t scope = 0;  // 0 if it has none
  };

  static Place place(VmFields& fields, std::string_view address, VmFields::Names offset);
  bool describe_bytecode(uint64_t nmethod, JavaMethod& method, uint64_t pc, FrameStop stop,
                         CodeSite& site);
  bool describe_running(uint64_t nmethod, JavaMethod& method, uint64_t pc, CodeSite& site);
  uint64_t tables_of(uint64_t nmethod) const {
    return immutable_data_ ? immutable_data_.of(nmethod) : nmethod;
  }
  uint64_t metadata_of(uint64_t nmethod) const;
  Point first_point_from(uint64_t nmethod, uint64_t pc) const;
  uint64_t scope_of_null_check(uint64_t nmethod, uint64_t pc) const;
  bool reports_null(uint64_t start, uint64_t end) const;
  bool add_frames(uint64_t nmethod, uint64_t scope, CodeSite& site);

  JvmMemory& memory_;
  JavaMethods& methods_;
  const uint16_t machine_;
  const bool describes_all_code_;
  const uint64_t version_;
  const VmField method_, compile_id_, tier_, original_pc_;
  const VmField immutable_data_, mutable_data_, data_, metadata_, relocation_bytes_;
  const Place code_, verified_entry_, scopes_, deopt_handler_, deopt_handle_handler_;
  const VmField points_, points_end_, null_checks_, null_checks_end_, point_pc_, point_scope_;
  const uint64_t point_bytes_;
};

}  // namespace pfx
