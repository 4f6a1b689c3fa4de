# Live tests load the real BPF programs, so they need root. T holds pytest's arguments:
#   make test-live T='tests/live/test_abi.py -k int80'
TEST_PACKAGES += gcc mount python3-pytest python3-pytest-timeout strace util-linux

HOST_MACHINE := $(shell uname -m)
ifeq ($(HOST_MACHINE),x86_64)
TEST_PACKAGES += gcc-multilib
PROGRAM_CC32 ?= $(CC) -m32
else
TEST_PACKAGES += gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
PROGRAM_CC32 ?= arm-linux-gnueabihf-gcc -static
endif
PROGRAM_CC ?= $(CC)
PROGRAM_FLAGS ?= -O1
PROGRAM_LDFLAGS ?=

# Each NAME.c becomes NAME, and also NAME-32 if a comment in it says "32-bit twin".
programs_in = $(addprefix $(O)/,$(basename $(wildcard $(1)/*.c)))
TWINS := $(shell grep -l '32-bit twin' /dev/null $(wildcard tests/programs/*.c))
LIVE_PROGRAMS := $(call programs_in,tests/programs) $(TWINS:%.c=$(O)/%-32)

build_program = $(Q)$(1) -D_GNU_SOURCE -Itests/programs $(WARNINGS) $(PROGRAM_FLAGS) -MMD -MP \
  -MF $@.d $< -pthread $(PROGRAM_LDFLAGS) -o $@

$(O)/tests/%-32: tests/%.c
	$(call say,CC)
	$(call build_program,$(PROGRAM_CC32))

$(O)/tests/%: tests/%.c
	$(call say,CC)
	$(call build_program,$(PROGRAM_CC))

# The tests trace real servers, which they start themselves. `deps` unpacks them here.
SERVERS := /var/cache/pfx-trace/servers

# The Python under tests/ finds the tracer and the programs through PFX_BUILD.
test_python = $(Q)PATH="$(SERVERS)/bin:$$PATH" PFX_BUILD=$(abspath $(O)) PYTHONPATH=tests \
  MAKEFLAGS= $(PYTHON)

.PHONY: test test-offline test-live test-programs
.PHONY: build-sanitize test-sanitize build-threads test-threads
# One after another: the suites would disturb each other's timing.
test:  ## Run the unit, offline, live and conformance tests (as root)
	$(Q)$(MAKE) all test-unit test-programs
	$(Q)$(MAKE) test-offline
	$(Q)$(MAKE) test-live
	$(Q)$(MAKE) conformance

test-offline: $(O)/pfx-trace  ## Run the tests of replay and of the tools, which need no root
	$(test_python) -m pytest -c tests/pytest.ini $(or $(T),tests/offline)

test-programs: $(LIVE_PROGRAMS)

# A narrowed run builds only the programs that its tests ask for.
test-live: $(O)/pfx-trace $(if $(T),,test-programs manual static)  ## Run the tests that load BPF (as root)
	$(test_python) -m pytest -c tests/pytest.ini $(or $(T),tests/live)

OTHER_PACKAGES += libclang-rt-dev
# clang instruments the code in half of GCC's time.
INSTRUMENTED = CXX='$(CLANGXX)' OPTIMIZE=-O0
SANITIZED = O=$(O)/sanitize $(INSTRUMENTED) CXXFLAGS='-fsanitize=address,undefined \
  -fno-sanitize-recover=all -fsanitize-ignorelist=tests/unsanitized.txt'
THREAD_SANITIZED = O=$(O)/threads $(INSTRUMENTED) CXXFLAGS=-fsanitize=thread

build-sanitize:
	$(Q)$(MAKE) $(SANITIZED) all unit-programs

test-sanitize: build-sanitize  ## Run the unit tests and the core live tests under ASan and UBSan
	$(Q)$(MAKE) $(SANITIZED) test-unit
	$(Q)$(MAKE) $(SANITIZED) test-live T='tests/live -m core'

build-threads:
	$(Q)$(MAKE) $(THREAD_SANITIZED) all

# ThreadSanitizer cannot map its shadow under the address randomisation of recent kernels.
test-threads: build-threads  ## Run the core live tests under ThreadSanitizer
	$(Q)setarch -R $(MAKE) $(THREAD_SANITIZED) test-live T='tests/live -m core'

# It execs itself 20,000 times.
$(O)/tests/programs/pairing: PROGRAM_LDFLAGS += -static
