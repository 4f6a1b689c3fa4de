OTHER_PACKAGES += clang-format clang-tidy flake8 mypy
CLANG_TIDY ?= clang-tidy

CODE_FOLDERS := bpf include kubernetes lint packaging manual src syscalls tests vmlinux
C_FAMILY := $(foreach kind,*.c *.cpp *.h *.hpp,$(call find,$(CODE_FOLDERS),$(kind)))
PYTHON_FILES := $(call find,$(CODE_FOLDERS),*.py)
PYTHON_SOURCES := $(filter-out tests/%,$(PYTHON_FILES))

.PHONY: lint lint-style format
TIDY_FOLDERS = $(FOLDERS) $(UNIT_SUITES:%=tests/unit/%)
TIDY_FILES = $(filter-out $(TIDY_FOLDERS:=/%.cpp),$(filter %.c %.cpp,$(C_FAMILY)))
TIDY_TARGETS = $(addprefix tidy/,$(TIDY_FOLDERS:%=$(O)/folders/%.cpp) $(TIDY_FILES))
lint: lint-style $$(TIDY_TARGETS)  ## Run the linters and mypy

lint-style:
	$(Q)$(PYTHON) lint/layers.py
	$(Q)clang-format --dry-run --Werror $(C_FAMILY)
	$(Q)$(PYTHON) -m flake8 $(PYTHON_FILES)
	$(Q)$(if $(PYTHON_SOURCES),$(PYTHON) -m mypy --strict --cache-dir $(O)/mypy $(PYTHON_SOURCES))

format:  ## Format the C and C++ code
	$(Q)clang-format -i $(C_FAMILY)

tidy/%.cpp: TIDY_FLAGS = -std=c++20 $(INCLUDES) -Itests/unit
tidy/%.c: TIDY_FLAGS = -D_GNU_SOURCE -Itests/programs
tidy/bpf/%.c: TIDY_FLAGS = $(BPF_FLAGS)
tidy/%: % | $$(GENERATED_HEADERS)
	@printf '  %-6s %s\n' TIDY $<
	$(Q)$(CLANG_TIDY) --quiet $< -- -fno-caret-diagnostics $(TIDY_FLAGS)
