// Calls of other processors, and results that a test machine cannot produce. The wording of those
// results is strace's, from runs with -e inject.
#include <gtest/gtest.h>

#include "decode/simulated_call.hpp"

namespace pfx::testing {
namespace {

std::string line(Abi abi, std::string_view name, std::array<uint64_t, 6> args, int64_t result = 0) {
  return SimulatedCall(abi, name, args, result).trace();
}

TEST(Clone, OnlyX86With64BitRegistersPassesTheThreadAreaLast) {
  for (const Abi abi : all_abis) {
    const bool last = abi == Abi::x86_64 || abi == Abi::x32;
    EXPECT_EQ(line(abi, "clone", {0x280011, 0x100, 0, last ? 0xcU : 0xa, last ? 0xaU : 0xc}, 7),
              "clone(child_stack=0x100, flags=CLONE_SETTLS|CLONE_CHILD_CLEARTID|SIGCHLD, tls=0xa, "
              "child_tidptr=0xc) = 7")
        << abi_name(abi);
  }
}

TEST(Ids, TheOldCallsOfArmTake16Bits) {
  EXPECT_EQ(line(Abi::arm, "setreuid", {0xffff, 0x10002}), "setreuid(-1, 2) = 0");
  EXPECT_EQ(line(Abi::arm, "setreuid32", {0xffff, 0x10002}), "setreuid32(65535, 65538) = 0");
  EXPECT_EQ(line(Abi::aarch64, "setreuid", {0xffff, 0x10002}), "setreuid(65535, 65538) = 0");
}

TEST(Processors, PrivateCallsShowTheirOwnArgumentsOnly) {
  EXPECT_EQ(line(Abi::arm, "set_tls", {0xb6f00000, 1}), "set_tls(0xb6f00000) = 0");
  EXPECT_EQ(line(Abi::arm, "cacheflush", {0x1000, 0x2000, 0, 1}),
            "cacheflush(0x1000, 0x2000, 0) = 0");
  EXPECT_EQ(line(Abi::riscv64, "riscv_flush_icache", {0x1000, 0x2000, 1, 1}),
            "riscv_flush_icache(0x1000, 0x2000, SYS_RISCV_FLUSH_ICACHE_LOCAL) = 0");
}

TEST(Prctl, ResultsOfOtherProcessorsAreExplained) {
  EXPECT_EQ(line(Abi::aarch64, "prctl", {51}, 5), "prctl(PR_SVE_GET_VL) = 0x5");
  EXPECT_EQ(line(Abi::aarch64, "prctl", {51}, 0x7fffffff),
            "prctl(PR_SVE_GET_VL) = 0x7fffffff "
            "(PR_SVE_SET_VL_ONEXEC|PR_SVE_VL_INHERIT|0x7ff90000|0xffff)");
  EXPECT_EQ(line(Abi::aarch64, "prctl", {56}, 2),
            "prctl(PR_GET_TAGGED_ADDR_CTRL, 0, 0, 0, 0) = 0x2 "
            "(!PR_TAGGED_ADDR_ENABLE|PR_MTE_TCF_SYNC)");
  EXPECT_EQ(line(Abi::riscv64, "prctl", {70}, 5),
            "prctl(PR_RISCV_V_GET_CONTROL) = 0x5 (PR_RISCV_V_VSTATE_CTRL_OFF|"
            "PR_RISCV_V_VSTATE_CTRL_OFF<<2|!PR_RISCV_V_VSTATE_CTRL_INHERIT)");
}

TEST(ArchPrctl, FeaturesThatBelongTogetherHaveOneName) {
  SimulatedCall call(Abi::x86_64, "arch_prctl");
  call.call.args = {0x1021, call.add_value(uint64_t{0x602e7})};
  EXPECT_EQ(call.trace(),
            "arch_prctl(ARCH_GET_XCOMP_SUPP, [0x602e7 /* XFEATURE_MASK_FPSSE|XFEATURE_MASK_YMM|"
            "XFEATURE_MASK_AVX512|XFEATURE_MASK_PKRU|XFEATURE_MASK_XTILE */]) = 0");
}

}  // namespace
}  // namespace pfx::testing
