# A short run that repeats exactly. For a long one: make fuzz FUZZ_OPTIONS=-max_total_time=600
OTHER_PACKAGES += libclang-rt-dev
FUZZ_OPTIONS ?= -seed=1 -runs=50000

# These folders are instrumented. The rest comes from the plain library.
instrumented = $(1:%=$(O)/fuzz/folders/src/%.o)

# Takes the folder of first inputs, and further options.
define fuzz
$(Q)rm -rf $<.corpus && mkdir $<.corpus
$(Q)$< -verbosity=0 -print_final_stats=1 -max_len=8192 -timeout=20 -malloc_limit_mb=128 \
  -artifact_prefix=$(O)/fuzz/ $(2) $<.corpus $(wildcard $(1)) 2>$<.log || { cat $<.log; exit 1; }
$(Q)grep '^stat::' $<.log
endef

.PHONY: fuzz fuzz-recordings fuzz-expressions
fuzz: fuzz-recordings fuzz-expressions  ## Fuzz the reader of recordings and the expressions

fuzz-recordings: $(O)/fuzz/recording_fuzzer
	$(call fuzz,tests/recordings,$(FUZZ_OPTIONS))

# An input that parses is worked out for every syscall, so the short run has fewer.
fuzz-expressions: $(O)/fuzz/expression_fuzzer
	$(call fuzz,tests/fuzz/expressions,$(subst -runs=50000,-runs=1000,$(FUZZ_OPTIONS)))

$(O)/fuzz/%: private override CXX = $(CLANG) --driver-mode=g++
$(O)/fuzz/%: private override CXXFLAGS = -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined \
  -fno-sanitize-recover=all

$(O)/fuzz/recording_fuzzer: $(call instrumented,records process store) $(O)/libpfx.a
$(O)/fuzz/expression_fuzzer: $(call instrumented,filter) $(O)/libpfx.a
$(O)/fuzz/recording_fuzzer $(O)/fuzz/expression_fuzzer: $(O)/fuzz/%: $(O)/fuzz/tests/fuzz/%.o
	$(call say,LINK)
	$(link)

$(O)/fuzz/%.o: %.cpp | $$(GENERATED_HEADERS)
	$(call say,CXX)
	$(compile)

$(O)/fuzz/folders/%.o: $(O)/folders/%.cpp | $$(GENERATED_HEADERS)
	$(call say,CXX)
	$(compile)

-include $(call find,$(O)/fuzz,*.d)
