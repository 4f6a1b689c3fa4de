// --report seccomp: an OCI profile that allows the calls that were seen, and refuses all others.
#include <fmt/core.h>
#include <array>
#include <set>
#include <vector>

#include "described/trait.hpp"
#include "pfx/base/error.hpp"
#include "pfx/reports/final_report.hpp"

namespace pfx {
namespace {

using Names = std::set<std::string_view>;

// By Abi.
constexpr std::array<std::string_view, all_abis.size()> architecture_names{
    "SCMP_ARCH_X86_64",  "SCMP_ARCH_X86", "SCMP_ARCH_X32",
    "SCMP_ARCH_AARCH64", "SCMP_ARCH_ARM", "SCMP_ARCH_RISCV64"};

// Runtimes give the names to libseccomp, and pass over one that it does not know on an
// architecture.
std::string_view name_in_profile(Abi abi, const Syscall& syscall) {
  const bool has_arm_name = abi == Abi::arm && syscall.name() == "sync_file_range2";
  return has_arm_name ? "arm_sync_file_range" : syscall.name();
}

// Each on a line of its own, so that two profiles can be compared with diff.
std::string json_array(const Names& names, std::string_view indent) {
  std::string text;
  for (const std::string_view name : names) {
    text += fmt::format("{}\n{}  \"{}\"", text.empty() ? "" : ",", indent, name);
  }
  return fmt::format("[{}\n{}]", text, indent);
}

std::string allowing_rule(const Names& names, std::string_view comment) {
  return fmt::format(R"(
    {{
      "comment": "{}",
      "action": "SCMP_ACT_ALLOW",
      "names": {}
    }})",
                     comment, json_array(names, "      "));
}

class SeccompReport final : public FinalReport {
 public:
  using FinalReport::FinalReport;

  void on_blocked(const Call& call) override { on_call(call); }
  void on_call(const Call& call) override;

 private:
  void write_answer(uint64_t end_ns) override;
  bool needs_operations() const override { return false; }
  // The profile must stay one JSON document, so its gaps are in its comment and on stderr.
  void write_gap(const std::string& reason) override {
    notify("the profile is incomplete: " + reason);
  }

  std::array<std::vector<bool>, all_abis.size()> seen_;  // by Syscall::index
  bool saw_unknown_ = false;
};

void SeccompReport::on_call(const Call& call) {
  if (call.is_fault()) return;
  // A filter sees socketcall and ipc, not the call within.
  const Syscall* syscall = find_syscall(call.abi, call.number);
  saw_unknown_ |= syscall == nullptr;
  if (syscall == nullptr) return;
  std::vector<bool>& seen = seen_[static_cast<size_t>(call.abi)];
  if (seen.empty()) seen.resize(syscalls_of(call.abi).size());
  seen[syscall->index] = true;
}

void SeccompReport::write_answer(uint64_t /*end_ns*/) {
  if (saw_unknown_) note_gap("some calls have numbers without a name, which no profile can list");
  if (!(context().start.header.flags & PFX_START_LAUNCHED)) {
    note_gap("calls made before the attach, such as those of start-up, were not seen");
  }
  Names architectures;
  Names seen;
  Names for_runtime;
  Names for_vdso;
  for (const Abi abi : all_abis) {
    const std::vector<bool>& was_seen = seen_[static_cast<size_t>(abi)];
    if (was_seen.empty() && abi != context().host) continue;
    architectures.insert(architecture_names[static_cast<size_t>(abi)]);
    for (const Syscall& syscall : syscalls_of(abi)) {
      // An io_uring operation shares the traits of a syscall, but no filter sees it.
      if (syscall.subcall != 0) continue;
      const std::string_view name = name_in_profile(abi, syscall);
      if (!was_seen.empty() && was_seen[syscall.index]) seen.insert(name);
      if (syscall.has(Trait::starts_container)) for_runtime.insert(name);
      if (syscall.has(Trait::in_vdso)) for_vdso.insert(name);
    }
  }

  std::string comment = "Seen by pfx-trace";
  for (const std::string& reason : gaps()) comment += ". Incomplete: " + reason;
  std::string rules = seen.empty() ? "" : allowing_rule(seen, comment);
  const auto allow_unseen = [&](Names& names, std::string_view why) {
    std::erase_if(names, [&](std::string_view name) { return seen.contains(name); });
    if (!names.empty()) rules += (rules.empty() ? "" : ",") + allowing_rule(names, why);
  };
  allow_unseen(for_runtime, "Needed by runc and crun, given no-new-privileges");
  allow_unseen(for_vdso, "Needed on a host whose vDSO does not answer them");
  write_line(fmt::format(R"({{
  "defaultAction": "SCMP_ACT_ERRNO",
  "architectures": {},
  "syscalls": [{}
  ]
}})",
                         json_array(architectures, "  "), rules));
}

}  // namespace

// The kernel's summary would cost less, but it has only the calls that returned.
ReportRecipe seccomp_report(const FinalReportConfig& config) {
  return final_report_recipe<SeccompReport>(config, {.calls = every_call, .exits_suffice = true});
}

}  // namespace pfx
