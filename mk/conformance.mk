# Compares the text with strace's. C holds the check's arguments: make conformance C='basics --with=-v'
TEST_PACKAGES += bash curl git gzip iproute2 procps strace

CONFORMANCE_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard tests/conformance/programs/*.c))
# The arm64 guest runs these.
PORTABLE_PROGRAMS := $(filter-out %/x86,$(CONFORMANCE_PROGRAMS))
ifeq ($(HOST_MACHINE),x86_64)
CONFORMANCE_PROGRAMS += $(CONFORMANCE_PROGRAMS:=-32)
else
CONFORMANCE_PROGRAMS :=
endif

# These programs pass bad pointers and sizes on purpose.
$(O)/tests/conformance/%: PROGRAM_FLAGS = -O0 -Wno-nonnull

.PHONY: conformance portable-programs
portable-programs: $(PORTABLE_PROGRAMS)

conformance: $(O)/pfx-trace $(if $(C),,$(CONFORMANCE_PROGRAMS))  ## Compare with strace (as root)
	$(test_python) -m conformance $(C)

# D holds the tester's arguments: make differential D='ioctl --rounds 20'
.PHONY: differential
differential: $(O)/pfx-trace  ## Compare with strace on generated calls (as root)
	$(test_python) -m differential $(D)
