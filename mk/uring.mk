TEST_PACKAGES += fio liburing-dev

# Outside the programs that are built for every ABI, since only the host's has liburing.
$(O)/tests/programs/liburing/%: PROGRAM_LDFLAGS += -luring

$(O)/tests/bench/ring_reads: PROGRAM_FLAGS = -O2
