#include "pfx/base/words.hpp"
#include "pfx/runtimes/java/locks.hpp"
#include "pfx/runtimes/java/vm_structs.hpp"
#include "pfx/runtimes/languages.hpp"

namespace pfx {
namespace {

class JavaRuntime final : public Runtime {
 public:
  explicit JavaRuntime(const RuntimeHost& host) : host_(host) {}

  std::vector<LockWait> lock_waits() override {
    if (!locks_ && structs()) locks_.emplace(host_, *structs());
    return locks_ ? locks_->waits() : std::vector<LockWait>();
  }

 private:
  // Null until the JVM has filled in its tables.
  const VmStructs* structs() {
    if (!structs_) structs_ = VmStructs::read(host_);
    return structs_ ? &*structs_ : nullptr;
  }

  RuntimeHost host_;
  std::optional<VmStructs> structs_;
  std::optional<JavaLocks> locks_;
};

class JavaLanguage final : public Language {
 public:
  void examine(MappedFile& file) override {
    if (file_name(file.path) != "libjvm.so") return;
    file.is_interpreter = true;
    file.start_runtime = [](const RuntimeHost& host) {
      return std::make_unique<JavaRuntime>(host);
    };
  }
};

}  // namespace

std::unique_ptr<Language> java_language(const LanguageTools& /*tools*/) {
  return std::make_unique<JavaLanguage>();
}

}  // namespace pfx
