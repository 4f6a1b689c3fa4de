# The decoder's tests read calls that each ABI's compiler has laid out.
TEST_PACKAGES += $(foreach arch,amd64 i386 x32 arm64 armhf riscv64,linux-libc-dev-$(arch)-cross)
ABI_SAMPLES := $(O)/tests/abi-samples
sample_target.x86_64 := x86_64-linux-gnu
sample_target.i386 := i686-linux-gnu
sample_target.x32 := x86_64-linux-gnux32
sample_target.aarch64 := aarch64-linux-gnu
sample_target.arm := arm-linux-gnueabihf
sample_target.riscv64 := riscv64-linux-gnu

# linux/shm.h wants a <unistd.h>; the kernel's own will do.
sample_flags = -target $(1) -ffreestanding -fno-pic -nostdlibinc $(FATAL_WARNINGS) \
  -isystem /usr/$(1)/include -idirafter /usr/$(1)/include/linux
tidy/tests/unit/decode/abi_sample.c: TIDY_FLAGS = $(call sample_flags,$(sample_target.x86_64))

$(ABI_SAMPLES)/%.bin: tests/unit/decode/abi_sample.c tests/unit/decode/abi_sample.ld
	$(call say,CC)
	$(Q)$(CLANG) $(call sample_flags,$(sample_target.$*)) -c $< -o $@.o
	$(Q)ld.lld --oformat=binary --entry=calls -T $(word 2,$^) $@.o -o $@

$(O)/tests/unit/decode.test: | $(patsubst %,$(ABI_SAMPLES)/%.bin,x86_64 i386 x32 aarch64 arm riscv64)
