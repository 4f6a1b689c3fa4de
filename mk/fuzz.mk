# A short run that repeats exactly. For a long one: make fuzz FUZZ_OPTIONS=-max_total_time=600
OTHER_PACKAGES += libclang-rt-dev
FUZZ_OPTIONS ?= -seed=1 -runs=50000

FUZZ_SOURCES := tests/fuzz/recording_fuzzer.cpp src/base/error.cpp src/records/captured.cpp \
  src/syscalls/abi.cpp $(addprefix src/process/,call_pairer.cpp tracker.cpp) \
  $(addprefix src/store/,format.cpp reader.cpp writer.cpp)
FUZZ_OBJECTS := $(patsubst %.cpp,$(O)/fuzz/%.o,$(FUZZ_SOURCES))

.PHONY: fuzz
fuzz: $(O)/fuzz/recording_fuzzer  ## Fuzz the reader of recordings
	$(Q)rm -rf $(O)/fuzz/corpus && mkdir $(O)/fuzz/corpus
	$(Q)$< -verbosity=0 -print_final_stats=1 -max_len=8192 -timeout=20 -malloc_limit_mb=128 \
	  -artifact_prefix=$(O)/fuzz/ $(FUZZ_OPTIONS) $(O)/fuzz/corpus $(wildcard tests/recordings) \
	  2>$(O)/fuzz/log || { cat $(O)/fuzz/log; exit 1; }
	$(Q)grep '^stat::' $(O)/fuzz/log

$(O)/fuzz/%: override CXX = $(CLANG) --driver-mode=g++
$(O)/fuzz/%: override CXXFLAGS = -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined \
  -fno-sanitize-recover=all

$(O)/fuzz/recording_fuzzer: $(FUZZ_OBJECTS)
	$(call say,LINK)
	$(link)

$(O)/fuzz/%.o: %.cpp | $(GENERATED_HEADERS)
	$(call say,CXX)
	$(compile)

-include $(wildcard $(FUZZ_OBJECTS:.o=.d))
