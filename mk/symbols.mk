# Capstone is loaded only for --annotate: its 77,000 relocations would slow every start.
BUILD_PACKAGES += libdw-dev libcapstone-dev libiberty-dev liblzma-dev
LIBRARIES += -ldw -lelf -liberty -llzma -lz

# The references that stacks are compared with, and libc's separate debug file.
TEST_PACKAGES += binutils dwz elfutils gdb libc6-dbg
# The languages whose stacks the manual gives recipes for.
TEST_PACKAGES += default-jdk-headless golang-go nodejs xz-utils
$(O)/tests/programs/stacks $(O)/tests/programs/stacks-32: PROGRAM_FLAGS = -O2 -g \
  -fomit-frame-pointer -fno-optimize-sibling-calls -funwind-tables

$(O)/tests/programs/overflowing $(O)/tests/programs/overflowing-32: PROGRAM_FLAGS = -O1 -g \
  -fno-stack-clash-protection -Wno-unused-command-line-argument

test-programs: $(O)/tests/programs/stacks-bare-32
$(O)/tests/programs/stacks-bare-32: PROGRAM_FLAGS = -O2 -fno-optimize-sibling-calls -funwind-tables
$(O)/tests/programs/stacks-bare-32: tests/programs/stacks.c
	$(call say,CC)
	$(call build_program,$(PROGRAM_CC32))

# One small library for each instruction set, which the unit tests take apart.
SAMPLE_TARGETS := x86_64-linux-gnu i386-linux-gnu aarch64-linux-gnu armv7-linux-gnueabihf
unit-symbols: $(SAMPLE_TARGETS:%=$(O)/tests/unit/symbols/sample-%.so)

$(O)/tests/unit/symbols/sample-%.so: tests/unit/symbols/sample.c
	$(call say,CC)
	$(Q)$(CLANG) --target=$* -O2 -g -fomit-frame-pointer -funwind-tables -fPIC -shared -nostdlib \
	  $(if $(filter arm%,$*),-mthumb) \
	  -fuse-ld=lld -Wl,--build-id $< -o $@
