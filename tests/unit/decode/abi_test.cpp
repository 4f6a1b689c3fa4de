// Every ABI decodes the calls of abi_sample.c to what strace prints for them on x86_64.
#include <gmock/gmock.h>

#include "decode/simulated_call.hpp"
#include "pfx/base/files.hpp"

namespace pfx::testing {
namespace {

struct SampleCall {
  uint64_t number;
  int64_t result;
  std::array<uint64_t, 6> args;
};

std::vector<std::string> sample_lines(Abi abi) {
  const std::string program = read_link("/proc/self/exe");
  const std::string folder = program.substr(0, program.rfind('/')) + "/../abi-samples/";
  const std::string image = read_file(folder + std::string(abi_name(abi)) + ".bin").value_or("");
  const Bytes memory = std::as_bytes(std::span(image));

  std::vector<std::string> lines;
  for (Bytes rest = memory; load<uint64_t>(rest) != 0; rest = rest.subspan(sizeof(SampleCall))) {
    const auto sample = load<SampleCall>(rest);
    const Syscall* const syscall = find_syscall(abi, static_cast<uint32_t>(sample.number));
    if (!syscall) return lines;
    SimulatedCall call(abi, *syscall);
    call.call.args = sample.args;
    call.call.result = sample.result;
    call.add(memory);
    lines.push_back(call.trace());
  }
  return lines;
}

class EachAbi : public ::testing::TestWithParam<Abi> {};

TEST_P(EachAbi, DecodesWhatItsCompilerLaidOut) {
  const Abi abi = GetParam();
  const std::string wide = abi == Abi::i386 || abi == Abi::arm ? "64" : "";
  const std::vector<std::string> expected{
      R"(openat(AT_FDCWD, "/tmp", O_RDONLY|O_NOFOLLOW|O_DIRECTORY) = 3)",
      R"(pread64(3, "ab", 9, 4294967298) = 2)",
      R"(writev(1, [{iov_base="one", iov_len=3}, {iov_base="three", iov_len=5}], 2) = 8)",
      "fstat" + wide + "(3, {st_mode=S_IFREG|0644, st_size=4294967298, ...}) = 0",
      std::string("epoll_pwait(4, [{events=EPOLLIN, data=0x7}, ") +
          "{events=EPOLLOUT|EPOLLET, data=0x100000002}], 8, -1, NULL, 8) = 2",
      R"(execve("/missing", ["ls", "-l"], NULL) = -1 ENOENT (No such file or directory))",
      std::string("rt_sigaction(SIGPIPE, {sa_handler=SIG_IGN, sa_mask=[INT RT_2], ") +
          "sa_flags=SA_RESTART}, NULL, 8) = 0",
      "nanosleep({tv_sec=1, tv_nsec=2}, NULL) = 0",
      "clock_gettime" + wide + "(CLOCK_MONOTONIC, {tv_sec=4294967298, tv_nsec=3}) = 0",
      std::string("wait4(-1, [{WIFSIGNALED(s) && WTERMSIG(s) == SIGTERM}], 0, ") +
          "{ru_utime={tv_sec=1, tv_usec=2}, ru_stime={tv_sec=3, tv_usec=4}, ...}) = 77",
      "fcntl" + wide + "(3, F_SETLK" + wide +
          ", {l_type=F_WRLCK, l_whence=SEEK_SET, l_start=4294967298, l_len=-3}) = 0",
      "ftruncate" + wide + "(3, 4294967298) = 0",
      "fallocate(3, FALLOC_FL_KEEP_SIZE, 4294967298, 12884901892) = 0",
      std::string("pselect6(41, [3 40], NULL, NULL, {tv_sec=1, tv_nsec=2}, ") +
          "{sigmask=[INT], sigsetsize=8}) = 2 (in [3 40], left {tv_sec=1, tv_nsec=2})",
      std::string("quotactl_fd(3, QCMD(Q_GETNEXTQUOTA, GRPQUOTA), 7, {dqb_bhardlimit=1, ") +
          "dqb_bsoftlimit=2, dqb_curspace=3, dqb_ihardlimit=4, dqb_isoftlimit=5, " +
          "dqb_curinodes=4294967298, dqb_id=7, ...}) = 0",
      R"(pwritev2(1, [{iov_base="one", iov_len=3}], 1, 4294967298, RWF_DSYNC) = 3)",
      "fstatfs" + wide + (wide.empty() ? "(3, " : "(3, 84, ") +
          "{f_type=EXT2_SUPER_MAGIC, f_bsize=1, f_blocks=2, f_bfree=3, f_bavail=4, f_files=5, " +
          "f_ffree=6, f_fsid={val=[0x7, 0x8]}, f_namelen=9, f_frsize=10, " +
          "f_flags=ST_VALID|ST_RDONLY}) = 0",
      std::string(abi == Abi::arm ? "arm_" : "") + "fadvise64" + (wide.empty() ? "" : "_64") +
          "(3, 4294967298, 5, POSIX_FADV_DONTNEED) = 0",
      std::string("shmctl(5, IPC_STAT, {shm_perm={uid=1, gid=0, mode=0600, key=0, cuid=0, ") +
          "cgid=0}, shm_segsz=2, shm_cpid=0, shm_lpid=0, shm_nattch=3, shm_atime=0, shm_dtime=0, " +
          "shm_ctime=0}) = 0",
      std::string("sysinfo({uptime=1, loads=[2, 3, 4], totalram=5, freeram=0, sharedram=0, ") +
          "bufferram=0, totalswap=0, freeswap=0, procs=6, totalhigh=0, freehigh=0, mem_unit=7}) = "
          "0",
  };
  EXPECT_THAT(sample_lines(abi), ::testing::ElementsAreArray(expected));
}

INSTANTIATE_TEST_SUITE_P(Decoder, EachAbi, ::testing::ValuesIn(all_abis),
                         [](const auto& each) { return std::string(abi_name(each.param)); });

}  // namespace
}  // namespace pfx::testing
