#include <gtest/gtest.h>
#include <unistd.h>

#include <set>

#include "pfx/base/files.hpp"
#include "pfx/runtimes/java/frame_progress.hpp"
#include "pfx/runtimes/node/frameless.hpp"
#include "pfx/symbols/frame_writer.hpp"

namespace pfx {
namespace {

TEST(SampledFrames, EverNewAddressesLeaveRoomForNames) {
  std::vector<std::byte> stream;
  FrameWriter writer(stream, false, false);
  const PerfMap::Function function{0x1000, 0x100000, "hot"};
  std::set<uint32_t> ids;
  for (uint64_t pc = function.start; pc < function.start + 140'000; ++pc) {
    const auto id = writer.outside_files({.pc = pc, .is_sampled = true}, &function);
    ASSERT_TRUE(id);
    ids.insert(*id);
  }
  EXPECT_EQ(ids.size(), 32'768 + 1);
  stream.clear();
  const PerfMap::Function late{0x200000, 0x200100, "late"};
  EXPECT_TRUE(writer.outside_files({.pc = late.start + 1, .is_sampled = true}, &late));
  EXPECT_NE(as_text(stream).find("late"), std::string_view::npos);
}

TEST(SampledFrames, CodeThatHasJustReplacedOtherCodeHasNoName) {
  std::array<char, 32> path{"/tmp/pfx-map-XXXXXX"};
  const UniqueFd file(mkstemp(path.data()));
  FileAccess access;
  PerfMap map(ForeignFile::open(access, {"/", path.data()}));
  unlink(path.data());
  const auto is_named_after = [&](std::string_view text) {
    EXPECT_EQ(write(file.get(), text.data(), text.size()), std::ssize(text));
    map.refresh();
    std::vector<std::byte> stream;
    FrameWriter(stream, false, false)
        .outside_files({.pc = 0x108, .is_sampled = true}, map.find(0x108));
    return as_text(stream).find("code") != std::string_view::npos;
  };
  EXPECT_TRUE(is_named_after("100 20 first code\n100 20 second code\n"));
  EXPECT_FALSE(is_named_after("100 20 third code\n"));
  EXPECT_TRUE(is_named_after(""));
}

// The instructions are as clang assembles them, at address 0.
class Aarch64Code final : public ProcessMemory {
 public:
  Aarch64Code(std::initializer_list<uint32_t> words) : words_(words) {}

  bool read(uint64_t address, std::span<std::byte> bytes) override {
    const Bytes rest = bytes_after(std::as_bytes(std::span(words_)), address);
    if (rest.size() < bytes.size()) return false;
    std::ranges::copy(rest.first(bytes.size()), bytes.begin());
    return true;
  }

  // A letter for each instruction.
  template <typename Letter>
  std::string describe(Letter&& letter) {
    std::string letters;
    for (uint64_t pc = 0; pc < words_.size() * 4; pc += 4) letters += letter(pc);
    return letters;
  }

 private:
  std::vector<uint32_t> words_;
};

std::string progress_of(Aarch64Code code, uint64_t frame_bytes) {
  return code.describe([&](uint64_t pc) {
    return "APUW"[static_cast<size_t>(frame_progress_at(code, EM_AARCH64, pc, frame_bytes))];
  });
}

TEST(SampledFrames, JavaOnAarch64) {
  EXPECT_EQ(progress_of(
                {
                    0xd14053e9,  // sub x9, sp, #0x14000
                    0xf900013f,  // str xzr, [x9]
                    0xd100c3ff,  // sub sp, sp, #48
                    0xa9027bfd,  // stp x29, x30, [sp, #32]
                    0x11000420,  // add w0, w1, #1
                    0xa9427bfd,  // ldp x29, x30, [sp, #32]
                    0x9100c3ff,  // add sp, sp, #48
                    0xf941a388,  // ldr x8, [x28, #832]
                    0xeb2863ff,  // cmp sp, x8
                    0x54000048,  // b.hi .+8
                    0xd65f03c0,  // ret
                },
                48),
            "AAAUWWWAAAA");
  EXPECT_EQ(progress_of(
                {
                    0xa9bf7bfd,  // stp x29, x30, [sp, #-16]!
                    0xd10fc3ff,  // sub sp, sp, #1008
                    0x94000064,  // bl .+400
                    0x910fc3ff,  // add sp, sp, #1008
                    0xa8c17bfd,  // ldp x29, x30, [sp], #16
                    0xd65f03c0,  // ret
                },
                1024),
            "APWWPA");
}

TEST(SampledFrames, V8OnAarch64) {
  Aarch64Code code{
      0xb40000c0,  // cbz x0, .+24
      0xa9bf7bfd,  // stp x29, x30, [sp, #-16]!
      0x910003fd,  // mov x29, sp
      0xd63f0200,  // blr x16
      0x910003bf,  // mov sp, x29
      0xa8c17bfd,  // ldp x29, x30, [sp], #16
      0xf1000400,  // subs x0, x0, #1
      0x54000040,  // b.eq .+8
      0x17fffffe,  // b .-8
      0xd65f03c0,  // ret
  };
  constexpr uint64_t caller = 0x1004;
  AddressSpace space;
  space.map({.start = 0x1000, .end = 0x2000});
  const std::string frames = code.describe([&](uint64_t pc) {
    Registers registers{cpu_of_machine(EM_AARCH64), pc};
    registers.value[30] = caller;
    const auto read = [&](uint64_t at, std::span<std::byte> bytes) { return code.read(at, bytes); };
    const auto found = caller_of_frameless(registers, {}, space, read, false);
    return found && found->pc == caller ? '-' : 'F';
  });
  EXPECT_EQ(frames, "---FFF----");
}

}  // namespace
}  // namespace pfx
