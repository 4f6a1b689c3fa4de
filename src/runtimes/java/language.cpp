#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/words.hpp"
#include "pfx/runtimes/java/locks.hpp"
#include "pfx/runtimes/java/stacks.hpp"
#include "pfx/runtimes/java/vm_flags.hpp"
#include "pfx/runtimes/runtime_table.hpp"
#include "pfx/symbols/exports.hpp"
#include "pfx/symbols/sleeper.hpp"

namespace pfx {
namespace {

constexpr uint64_t oldest_java_version = 17;
constexpr std::string_view readable_jvms = "Java's own need HotSpot 17 to 25, on x86_64 or aarch64";
// The launcher, and the native methods of the JDK's own classes.
constexpr std::string_view jdk_libraries[] = {
    "libextnet.so", "libinstrument.so", "libjava.so",       "libjimage.so",         "libjli.so",
    "libjsig.so",   "libjvm.so",        "libmanagement.so", "libmanagement_ext.so", "libnet.so",
    "libnio.so",    "libverify.so",     "libzip.so"};

// A JVM's code keeps no frame pointer, so to follow one would skip frames.
Step stop_at_unknown_frames(FrameWriter& writer, std::vector<RawFrame>& frames) {
  frames.back().id = writer.in_language({java_language_name});
  return Step::unreadable;
}

class HotSpot final : public Runtime {
 public:
  HotSpot(const RuntimeHost& host, uint16_t machine, FileAccess& files, UnreadRuntimeHint& hint)
      : memory_(host, files),
        host_{host.pid, host.file, host.load_bias, memory_, host.frames},
        machine_(machine),
        files_(files),
        hint_(hint) {}

  std::optional<Step> leave_generated(const StackSample& sample, Registers& registers,
                                      std::vector<RawFrame>& frames) override {
    if (!stacks_ && !frames.back().region) return std::nullopt;
    if (!stacks_ && sample.header.time_ns >= tried_ns_) start();
    if (!stacks_) return stop_at_unknown_frames(host_.frames, frames);
    constexpr uint16_t at_attach = PFX_CALL_SWEPT | PFX_CALL_ENTRY_UNSEEN;
    const bool is_still_there = (sample.call.header.flags & at_attach) == at_attach &&
                                waits_alike(files_, sample.call, sample.registers);
    return stacks_->leave(sample, is_still_there, registers, frames);
  }

  std::vector<LockWait> lock_waits() override {
    if (!stacks_) start();
    return locks_ ? locks_->waits() : std::vector<LockWait>();
  }

 private:
  // It does nothing while the JVM is not far enough, or once it has ended.
  void start() {
    if (is_refused_) return;
    tried_ns_ = KernelClock().now_ns();
    std::optional<VmStructs> structs = VmStructs::read(host_);
    if (!structs) return;
    VmFields fields(memory_, structs_.emplace(std::move(*structs)));
    // The JVM makes its interpreter after its code cache, and after it has mapped the archives.
    const VmField interpreter = fields.required({"AbstractInterpreter::_code"});
    if (interpreter && interpreter.of() == 0) return;
    const JvmTraits traits{machine_, VmFlags(host_, *structs_).is_set("DebugNonSafepoints")};
    const uint64_t failed_reads = memory_.failed_reads();
    auto stacks = std::make_unique<JavaStacks>(fields, host_.frames, traits);
    // Up to Java 8, HotSpot had one code heap, and version numbers of its own.
    const uint64_t version = fields.optional({"CodeCache::_heaps"}) ? fields.version() : 8;
    if (memory_.failed_reads() != failed_reads) return;
    is_refused_ = version < oldest_java_version || !fields.is_complete();
    if (is_refused_) return hint_.give(fmt::format("Java {}", version), readable_jvms);
    memory_.find_archives(
        fields
            .optional({"MetaspaceObj::_shared_metaspace_base", "MetaspaceObj::_aot_metaspace_base"})
            .of(),
        fields.optional({"MetaspaceObj::_shared_metaspace_top", "MetaspaceObj::_aot_metaspace_top"})
            .of());
    stacks_ = std::move(stacks);
    locks_.emplace(host_, fields.structs());
  }

  JvmMemory memory_;
  RuntimeHost host_;
  uint16_t machine_;
  FileAccess& files_;
  UnreadRuntimeHint& hint_;
  std::optional<VmStructs> structs_;
  std::unique_ptr<JavaStacks> stacks_;
  std::optional<JavaLocks> locks_;
  uint64_t tried_ns_ = 0;
  bool is_refused_ = false;
};

// Such as OpenJ9, or HotSpot's portable interpreter, Zero.
class OtherJvm final : public Runtime {
 public:
  OtherJvm(FrameWriter& frames, UnreadRuntimeHint& hint) : frames_(frames), hint_(hint) {}

  std::optional<Step> leave_generated(const StackSample& /*sample*/, Registers& /*registers*/,
                                      std::vector<RawFrame>& frames) override {
    if (!frames.back().region) return std::nullopt;
    return stop_at_unknown_frames(frames_, frames);
  }
  void add_frames(const StackSample& /*sample*/, std::vector<RawFrame>& /*frames*/) override {
    hint_.give("this kind of JVM", readable_jvms);
  }

 private:
  FrameWriter& frames_;
  UnreadRuntimeHint& hint_;
};

class JavaLanguage final : public Language {
 public:
  explicit JavaLanguage(const LanguageTools& tools) : files_(tools.files), processes_(tools) {}

  void examine(MappedFile& file) override {
    const std::string_view name = file_name(file.path);
    if (std::ranges::count(jdk_libraries, name) != 0) file.is_interpreter = true;
    if (name != "libjvm.so") return;
    const ElfFile& elf = file.module->file();
    const uint16_t machine = elf.machine();
    const bool is_hotspot = (machine == EM_X86_64 || machine == EM_AARCH64) &&
                            exported_address(elf, "gHotSpotVMStructs") &&
                            !file.path.ends_with("/zero/libjvm.so");
    file.start_runtime = [this, machine,
                          is_hotspot](const RuntimeHost& host) -> std::unique_ptr<Runtime> {
      if (!is_hotspot) return std::make_unique<OtherJvm>(host.frames, hint_);
      // Which method is at an address depends on when a stack was copied.
      processes_.tell(host.pid, PFX_RUNTIME_NEEDS_EXACT_TIMES);
      return std::make_unique<HotSpot>(host, machine, files_, hint_);
    };
  }

 private:
  FileAccess& files_;
  RuntimeTable processes_;
  UnreadRuntimeHint hint_;
};

}  // namespace

std::unique_ptr<Language> java_language(const LanguageTools& tools) {
  return std::make_unique<JavaLanguage>(tools);
}

}  // namespace pfx
