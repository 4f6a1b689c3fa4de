# A short run that repeats exactly. For a long one: make fuzz FUZZ_OPTIONS=-max_total_time=600
OTHER_PACKAGES += libclang-rt-dev
FUZZ_OPTIONS ?= -seed=1 -runs=50000

# These folders are instrumented. The rest comes from the plain library.
instrumented = $(1:%=$(O)/fuzz/folders/src/%.o)

fuzz_run = $(O)/fuzz/$@
# Takes the folder of first inputs, and further options.
define fuzz
$(Q)rm -rf $(fuzz_run).corpus && mkdir $(fuzz_run).corpus
$(Q)$< -verbosity=0 -print_final_stats=1 -max_len=8192 -timeout=20 -malloc_limit_mb=128 \
  -artifact_prefix=$(fuzz_run)- $(2) $(fuzz_run).corpus $(wildcard $(1)) 2>$(fuzz_run).log || \
  { cat $(fuzz_run).log; exit 1; }
$(Q)grep '^stat::' $(fuzz_run).log
endef

.PHONY: fuzz fuzz-recordings fuzz-expressions fuzz-requests fuzz-runtimes
fuzz: fuzz-recordings fuzz-expressions fuzz-requests fuzz-runtimes  ## Fuzz all readers of outside bytes

fuzz-recordings: $(O)/fuzz/recording_fuzzer
	$(call fuzz,tests/recordings,$(FUZZ_OPTIONS))

# An input that parses is worked out for every syscall, so the short run has fewer.
fuzz-expressions: $(O)/fuzz/expression_fuzzer
	$(call fuzz,tests/fuzz/expressions,$(subst -runs=50000,-runs=1000,$(FUZZ_OPTIONS)))

# There is a first input for each protocol.
fuzz-requests: $(O)/fuzz/request_fuzzer
	$(call fuzz,tests/fuzz/requests,$(FUZZ_OPTIONS))

# To fuzz another version: make fuzz-runtime-java FUZZ_PROGRAM='/other/bin/java ...'
JAVA_CLASSES := $(O)/tests/programs/java
fuzz-runtimes: $(addprefix fuzz-runtime-,python java go)
fuzz-runtime-python: FUZZ_PROGRAM = $(PYTHON) tests/programs/python/fuzzed.py
# In so small a heap, a reference is an address, which the harness can tell from other words.
fuzz-runtime-java: FUZZ_PROGRAM = java -Xbatch -Xmx64m -cp $(JAVA_CLASSES) Fuzzed
fuzz-runtime-java: $(JAVA_CLASSES)/Fuzzed.class
fuzz-runtime-go: FUZZ_PROGRAM = $(O)/tests/programs/go/fuzzed
fuzz-runtime-go: $(O)/tests/programs/go/fuzzed

# No two starts of a program give the same image, so these runs cannot repeat exactly. The pages
# that the harness keeps would set off a search for leaks again and again, and hints fill stderr.
fuzz-runtime-%: export PFX_FUZZ_PROGRAM = $(FUZZ_PROGRAM)
fuzz-runtime-%: $(O)/fuzz/runtime_fuzzer
	$(call fuzz,,$(subst -runs=50000,-max_total_time=15,$(FUZZ_OPTIONS)) -max_len=128 \
	  -len_control=0 -detect_leaks=0 -close_fd_mask=2)

$(O)/fuzz/%: private override CXX = $(CLANGXX)
$(O)/fuzz/%: private override CXXFLAGS = -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined \
  -fno-sanitize-recover=all
# They never compare a byte of the input itself, so to trace comparisons would only slow them.
RUNTIME_READERS := $(call instrumented,$(filter runtimes/%,$(FOLDERS:src/%=%)) symbols)
$(RUNTIME_READERS) $(O)/fuzz/tests/fuzz/runtime_fuzzer.o: CPPFLAGS += \
  -fno-sanitize-coverage=trace-cmp -D_GLIBCXX_ASSERTIONS

$(O)/fuzz/recording_fuzzer: $(call instrumented,records process store reports) $(O)/libpfx.a
$(O)/fuzz/expression_fuzzer: $(call instrumented,filter) $(O)/libpfx.a
$(O)/fuzz/request_fuzzer: $(call instrumented,requests) $(O)/libpfx.a
$(O)/fuzz/runtime_fuzzer: $(RUNTIME_READERS) $(O)/libpfx.a
$(patsubst %,$(O)/fuzz/%_fuzzer,recording expression request runtime): $(O)/fuzz/%: $(O)/fuzz/tests/fuzz/%.o
	$(call say,LINK)
	$(link)

$(O)/fuzz/%.o: %.cpp | $$(GENERATED_HEADERS)
	$(call say,CXX)
	$(compile)

$(O)/fuzz/folders/%.o: $(O)/folders/%.cpp | $$(GENERATED_HEADERS)
	$(call say,CXX)
	$(compile)

-include $(call find,$(O)/fuzz,*.d)
