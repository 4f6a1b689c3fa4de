#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/words.hpp"
#include "pfx/runtimes/java/stacks.hpp"
#include "pfx/runtimes/languages.hpp"
#include "pfx/symbols/exports.hpp"

namespace pfx {
namespace {

constexpr uint64_t oldest_java_version = 17;
constexpr std::string_view readable_jvms = "it takes HotSpot 17 or later, on x86_64 or aarch64";
// The launcher, and the native methods of the JDK's own classes.
constexpr std::string_view jdk_libraries[] = {
    "libextnet.so", "libinstrument.so", "libjava.so",       "libjimage.so",         "libjli.so",
    "libjsig.so",   "libjvm.so",        "libmanagement.so", "libmanagement_ext.so", "libnet.so",
    "libnio.so",    "libverify.so",     "libzip.so"};

// Its code keeps no frame pointer, so to follow one would skip frames.
Step stop_at_unknown_frames(FrameWriter& writer, std::vector<RawFrame>& frames) {
  frames.back().id = writer.in_language({java_language_name});
  return Step::unknown;
}

class HotSpot final : public Runtime {
 public:
  HotSpot(const RuntimeHost& host, FileAccess& files, UnreadRuntimeHint& hint)
      : host_(host), memory_(host, files), hint_(hint) {}

  std::optional<Step> leave_generated(const StackSample& sample, Registers& registers,
                                      std::vector<RawFrame>& frames) override {
    if (!stacks_ && !frames.back().region) return std::nullopt;
    if (!stacks_ && !is_refused_ && sample.header.time_ns >= tried_ns_)
      start(registers.cpu->machine);
    return stacks_ ? stacks_->leave(sample, registers, frames)
                   : stop_at_unknown_frames(host_.frames, frames);
  }

 private:
  // Null until the JVM has filled in its tables.
  const VmStructs* structs() {
    if (!structs_) structs_ = VmStructs::read(host_);
    return structs_ ? &*structs_ : nullptr;
  }

  void start(uint16_t machine) {
    tried_ns_ = KernelClock().now_ns();
    if (!structs()) return;
    VmFields fields(memory_, *structs());
    // The JVM makes its interpreter after its code cache, and after it has mapped the archives.
    if (fields.required({"AbstractInterpreter::_code"}).of() == 0 && fields.is_complete()) return;
    const uint64_t version = fields.version(), failed_reads = memory_.failed_reads();
    auto stacks = std::make_unique<JavaStacks>(fields, host_.frames, machine);
    if (version == 0 || memory_.failed_reads() != failed_reads) return;
    is_refused_ = version < oldest_java_version || !fields.is_complete();
    if (is_refused_)
      return hint_.give(version == 1 ? "Java 8 or older" : fmt::format("Java {}", version),
                        readable_jvms);
    memory_.find_archives(
        fields
            .optional({"MetaspaceObj::_shared_metaspace_base", "MetaspaceObj::_aot_metaspace_base"})
            .of(),
        fields.optional({"MetaspaceObj::_shared_metaspace_top", "MetaspaceObj::_aot_metaspace_top"})
            .of());
    stacks_ = std::move(stacks);
  }

  RuntimeHost host_;
  JvmMemory memory_;
  UnreadRuntimeHint& hint_;
  std::optional<VmStructs> structs_;
  std::unique_ptr<JavaStacks> stacks_;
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
  explicit JavaLanguage(FileAccess& files) : files_(files) {}

  void examine(MappedFile& file) override {
    const std::string_view name = file_name(file.path);
    if (std::ranges::count(jdk_libraries, name) != 0) file.is_interpreter = true;
    if (name != "libjvm.so") return;
    const ElfFile& elf = file.module->file();
    const bool is_hotspot = (elf.machine() == EM_X86_64 || elf.machine() == EM_AARCH64) &&
                            exported_address(elf, "gHotSpotVMStructs") &&
                            !file.path.ends_with("/zero/libjvm.so");
    file.start_runtime = [this, is_hotspot](const RuntimeHost& host) -> std::unique_ptr<Runtime> {
      if (is_hotspot) return std::make_unique<HotSpot>(host, files_, hint_);
      return std::make_unique<OtherJvm>(host.frames, hint_);
    };
  }

 private:
  FileAccess& files_;
  UnreadRuntimeHint hint_;
};

}  // namespace

std::unique_ptr<Language> java_language(const LanguageTools& tools) {
  return std::make_unique<JavaLanguage>(tools.files);
}

}  // namespace pfx
