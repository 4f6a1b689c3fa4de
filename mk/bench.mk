# BENCH holds the arguments: make bench BENCH='calls --only stream,summary --rounds 3'
OTHER_PACKAGES += bpftrace $(if $(ON_UBUNTU),linux-tools-generic,linux-perf) mount time

BENCH_PROGRAMS := $(addprefix $(O)/tests/bench/,loops floor floor.bpf.o)
$(O)/tests/bench/loops: PROGRAM_FLAGS = -O2
$(O)/tests/bench/floor: PROGRAM_LDFLAGS += -lbpf
tidy/tests/bench/floor.bpf.c: TIDY_FLAGS = $(BPF_FLAGS)

.PHONY: bench
bench: $(O)/pfx-trace $(BENCH_PROGRAMS)  ## Measure speed and memory against the bars (as root)
	$(test_python) -m bench $(BENCH)
