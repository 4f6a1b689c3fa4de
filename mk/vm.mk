# Other kernels, other CPUs and whatever is machine-wide are tested in QEMU guests with no network.
#   make test-vm GUEST=arm64-6.1 T='tests/vm/test_arm.py -k tagged'
#   make vm-shell GUEST=amd64-6.1 CMD='$PFX_BUILD/pfx-trace true'
OTHER_PACKAGES += clang-19 cpio qemu-system-arm qemu-system-x86

VM_CACHE ?= $(HOME)/.cache/pfx-trace
# The slowest come first, so that no core is left idle for long at the end.
GUESTS := amd64-7-full amd64-7-rt amd64-7-lazy arm64-6.1 amd64-6.18 amd64-6.12 amd64-6.1 \
  arm64-conformance amd64-containers arm64-16k
GUEST_OPTIONS_arm64-6.1 := --kernel linux-image-arm64
GUEST_OPTIONS_arm64-conformance := --kernel linux-image-6.12-arm64
# Debian has no metapackage for this kernel. The CPU also has pointer authentication.
GUEST_OPTIONS_arm64-16k := --kernel 'linux-image-6.12.+-arm64-16k' --cpu max,pauth-impdef=on
GUEST_OPTIONS_amd64-6.1 := --kernel linux-image-amd64
GUEST_OPTIONS_amd64-6.12 := --kernel linux-image-6.12-amd64 --cpus 8
# The newest of Debian 13's backports. `.deb13` stands for `+deb13`.
linux_7 = --suite trixie-backports --kernel 'linux-binary-7[.0-9]+.deb13$(1)-amd64'
GUEST_OPTIONS_amd64-6.18 := --suite trixie-backports --kernel 'linux-image-6.18[.0-9]+.deb13-amd64'
GUEST_OPTIONS_amd64-7-lazy := $(call linux_7) --append preempt=lazy
GUEST_OPTIONS_amd64-7-full := $(call linux_7) --append preempt=full
GUEST_OPTIONS_amd64-7-rt := $(call linux_7,-rt)
GUEST_OPTIONS_amd64-containers := --kernel linux-image-amd64

# Lockdown comes last, because it cannot be lifted.
guest_tests = $(1:%=tests/vm/test_%.py)
GUEST_TESTS_arm64-6.1 := $(call guest_tests,kernel uring arm arm_stacks time running page_faults)
GUEST_TESTS_arm64-conformance := $(call guest_tests,arm_conformance)
GUEST_TESTS_arm64-16k := $(call guest_tests,large_pages vhost arm_python arm_java arm_java_locks \
  arm_go)
GUEST_TESTS_amd64-6.1 := $(call guest_tests,kernel uring all time page_faults oom requests \
  cgroup_v1 clock lockdown)
GUEST_TESTS_amd64-6.12 := $(call guest_tests,kernel uring vhost all cgroup_v1 lockdown)
GUEST_TESTS_amd64-6.18 := $(call guest_tests,kernel verifier)
GUEST_TESTS_amd64-7-lazy := $(call guest_tests,verifier preemption time)
GUEST_TESTS_amd64-7-full := $(call guest_tests,uring preemption skipping running requests oom)
GUEST_TESTS_amd64-7-rt := $(call guest_tests,kernel preemption)
GUEST_TESTS_amd64-containers := $(call guest_tests,terminals runtimes seccomp_profiles)

GUEST_PYTEST := python3 -m pytest -c tests/pytest.ini -vv --rootdir . --timeout 400 -m 'not heavy'

# A guest's root holds these, and each lib*-dev that we need. The arm64 root is also the sysroot.
GUEST_PACKAGES += base-passwd bash busybox-static coreutils dash grep mount python3-pytest \
  python3-pytest-timeout sed strace util-linux
GUEST_PACKAGES_amd64 += crun docker.io gcc libc-bin libc6-i386 libc6-x32 libstdc++6 make \
  ncurses-base openssh-client openssh-server podman tmux
GUEST_PACKAGES_arm64 += libc6-dev-armhf-cross libgcc-12-dev-armhf-cross libstdc++-12-dev
guest_libraries = $(filter lib%-dev,$(BUILD_PACKAGES) $(TEST_PACKAGES) $(OTHER_PACKAGES))

ARM64_ROOT := $(VM_CACHE)/arm64/root
ARM64_FLAGS := --target=aarch64-linux-gnu --sysroot=$(ARM64_ROOT)
ARM_FLAGS := --target=arm-linux-gnueabihf --sysroot=$(ARM64_ROOT)/usr/arm-linux-gnueabihf \
  --gcc-toolchain=$(ARM64_ROOT)/usr -Wl,--sysroot=$(ARM64_ROOT) -static
ARM64_OPTIMIZE ?= -O0
ARM64_GOALS ?= all test-programs portable-programs language-programs
GUEST_BUILD_amd64 := $(O)
GUEST_BUILD_arm64 := $(O)/arm64

guest_arch = $(firstword $(subst -, ,$(1)))
vm_python = $(Q)VM_CACHE=$(VM_CACHE) $(PYTHON) -B
# $(call boot,GUEST,COMMAND)
boot = $(if $(GUEST_OPTIONS_$(1)),,$(error GUEST must be one of: $(GUESTS))) \
  $(vm_python) tests/vm/guest.py --name $(1) --arch $(call guest_arch,$(1)) $(GUEST_OPTIONS_$(1)) \
  "export PFX_BUILD=$(abspath $(GUEST_BUILD_$(call guest_arch,$(1)))) PYTHONPATH=tests; $(2)"

.PHONY: test-vm vm-shell vm-build-amd64 vm-build-arm64
CHOSEN_GUESTS := $(filter-out $(WITHOUT),$(or $(GUEST),$(GUESTS)))
test-vm: $(CHOSEN_GUESTS:%=vm-test-%)  ## Run the tests that need a QEMU guest

# Each waits for the builds of all, or those whose build ends first would jump the queue.
vm-test-%: $(foreach guest,$(CHOSEN_GUESTS),$(addsuffix $(call guest_arch,$(guest)),vm-root- vm-build-))
	$(call boot,$*,$(GUEST_PYTEST) $${GUEST_TEXT:-$(GUEST_TESTS_$*)})
vm-test-%: export GUEST_TEXT := $(value T)

unexport CMD
vm-shell: export GUEST_TEXT := $(value CMD)
vm-shell: vm-root-$(call guest_arch,$(or $(GUEST),amd64))  ## Run CMD in GUEST; builds nothing
	$(call boot,$(or $(GUEST),amd64-6.1),$$GUEST_TEXT)

vm-root-%:
	$(vm_python) tests/vm/debian.py $* $(GUEST_PACKAGES) $(GUEST_PACKAGES_$*) $(guest_libraries)

# The verifier must also accept what the newest supported compiler makes of the BPF code.
vm-build-amd64: $(O)/pfx-trace static test-programs $(O)/tests/programs/predicted-x32
	$(Q)$(MAKE) O=$(O)/newest-clang CLANG=clang-19 OPTIMIZE=-O0 $(NEWEST_PROBES)
	$(Q)$(MAKE) $(O)/newest-clang/pfx-trace

# Only these objects embed BPF code; they take the place of the library's.
NEWEST_PROBES := $(addprefix $(O)/newest-clang/folders/src/,capture.o blocked.o)
$(O)/newest-clang/pfx-trace: $(O)/src/main.o $(NEWEST_PROBES) $(O)/libpfx.a
	$(call say,LINK)
	$(link)

$(O)/tests/%-x32: tests/%.c
	$(call say,CC)
	$(call build_program,$(CC) -mx32)

vm-build-arm64: vm-root-arm64  ## Cross-build for arm64, in build/arm64
	$(Q)$(MAKE) O=$(GUEST_BUILD_arm64) BPF_ARCH=arm64 OPTIMIZE=$(ARM64_OPTIMIZE) \
	  CXX='$(CLANGXX) $(ARM64_FLAGS)' PROGRAM_CC='$(CLANG) $(ARM64_FLAGS) -fuse-ld=lld' \
	  PROGRAM_CC32='$(CLANG) $(ARM_FLAGS) -fuse-ld=lld' GOARCH=arm64 $(ARM64_GOALS)
