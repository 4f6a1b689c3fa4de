#include <dlfcn.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <cstdlib>
#include <memory>

#include "pfx/session/pipeline.hpp"

namespace pfx {
namespace {

// The first rule of the profile of a program that makes every syscall of this ABI.
std::string rule_for_every_call(Abi host, Abi abi, pfx_gate gate) {
  std::vector<std::byte> records;
  append_record(records, PFX_RECORD_START,
                pfx_start{.header = {.flags = PFX_START_LAUNCHED | PFX_START_FOLLOWS},
                          .host_machine = elf_machine(host)});
  pfx_header header{.gate = static_cast<__u8>(gate), .pid = 7, .tid = 7};
  for (const Syscall& syscall : syscalls_of(abi)) {
    if (syscall.is_fault()) continue;
    ++header.sequence;
    append_record(records, PFX_RECORD_CALL, pfx_call{.header = header, .number = syscall.number});
  }
  append_record(records, PFX_RECORD_END, pfx_end{});
  Config config;
  config.summary.reports = {"seccomp"};
  config.output.path = "-";
  ::testing::internal::CaptureStdout();
  Pipeline pipeline(config);
  Tracker& tracker = pipeline.add_tracker();
  pipeline.connect(tracker, tracker).on_records(records);
  pipeline.finish();
  const std::string profile = ::testing::internal::GetCapturedStdout();
  return profile.substr(0, profile.find('}'));
}

TEST(SeccompProfile, HasLibseccompsNameForEveryCallOfEveryAbi) {
  void* const library = dlopen("libseccomp.so.2", RTLD_NOW);
  ASSERT_NE(library, nullptr);
  const auto token_of =
      reinterpret_cast<uint32_t (*)(const char*)>(dlsym(library, "seccomp_arch_resolve_name"));
  const auto name_of = reinterpret_cast<char* (*)(uint32_t, int)>(
      dlsym(library, "seccomp_syscall_resolve_num_arch"));
  for (const auto& [architecture, host, abi, gate] :
       {std::tuple("x86_64", Abi::x86_64, Abi::x86_64, PFX_GATE_NATIVE),
        std::tuple("x86", Abi::x86_64, Abi::i386, PFX_GATE_COMPAT),
        std::tuple("x32", Abi::x86_64, Abi::x32, PFX_GATE_X32),
        std::tuple("aarch64", Abi::aarch64, Abi::aarch64, PFX_GATE_NATIVE),
        std::tuple("arm", Abi::aarch64, Abi::arm, PFX_GATE_COMPAT),
        std::tuple("riscv64", Abi::riscv64, Abi::riscv64, PFX_GATE_NATIVE)}) {
    const std::string rule = rule_for_every_call(host, abi, gate);
    size_t known = 0;
    for (const Syscall& syscall : syscalls_of(abi)) {
      const std::unique_ptr<char, void (*)(void*)> name(
          name_of(token_of(architecture), static_cast<int>(syscall.number)), std::free);
      if (!name) continue;  // newer than this libseccomp
      ++known;
      EXPECT_NE(rule.find(fmt::format("\"{}\"", name.get())), std::string::npos)
          << name.get() << " on " << architecture;
    }
    EXPECT_GT(known, 250) << architecture;
  }
}

}  // namespace
}  // namespace pfx
