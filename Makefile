# `make help` lists the targets. Each file in mk/ adds one feature's packages, libraries and rules.
O ?= build
OPTIMIZE ?= -O2
PYTHON ?= /usr/bin/python3
CLANG ?= clang
CLANGXX = $(CLANG) --driver-mode=g++
CCACHE := $(shell command -v ccache)

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
.DEFAULT_GOAL := all

Q := $(if $(V),,@)
say = @mkdir -p $(@D) && printf '  %-6s %s\n' $(1) $@
find = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))

# What building needs, what `make test` needs besides, and what only the other targets need.
# "A,B" is A, or B where the distribution has no such package.
BUILD_PACKAGES := make g++ clang lld libfmt-dev python3
TEST_PACKAGES :=
OTHER_PACKAGES :=
INCLUDES := -Iinclude -iquote . -isystem $(O)/generated
# CI sets WERROR=1. A user's build must not fail on what a newer compiler warns of.
FATAL_WARNINGS := $(if $(WERROR),-Werror)
WARNINGS := -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(FATAL_WARNINGS)
LIBRARIES := -lfmt -pthread
# Sources that include a generated header wait for these.
GENERATED_HEADERS :=
# Each folder is compiled as one unit. Reading the standard headers once a file would take three
# times as long, and the linter ten times.
FOLDERS := $(patsubst %/,%,$(filter-out src/,$(sort $(dir $(call find,src,*.cpp)))))
OBJECTS := $(FOLDERS:%=$(O)/folders/%.o)

compile = $(Q)$(CCACHE) $(CXX) -std=c++20 $(INCLUDES) $(WARNINGS) $(OPTIMIZE) $(CPPFLAGS) \
  $(CXXFLAGS) -MD -MP -c $< -o $@
link = $(Q)$(CXX) -fuse-ld=lld -Wl,--as-needed $(CXXFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

ifneq ($(and $(filter deps,$(MAKECMDGOALS)),$(filter-out deps,$(MAKECMDGOALS))),)
# The other goals need what `deps` installs, even to be planned, so a second make does them.
.PHONY: $(MAKECMDGOALS)
deps:
	$(Q)$(MAKE) deps FOR='$(filter-out deps,$(MAKECMDGOALS))'
	$(Q)$(MAKE) $(filter-out deps,$(MAKECMDGOALS))
$(filter-out deps,$(MAKECMDGOALS)): deps
	@:
else

include $(sort $(wildcard mk/*.mk))

.PHONY: all deps run clean help

all: $(O)/pfx-trace  ## Build the tracer

BUILD_GOALS := all run install manual deb static
TEST_GOALS := test test-unit test-offline test-live test-programs conformance unit-%
# FOR holds the goals that follow `deps`. With none, it installs everything.
needed_beyond = $(if $(FOR),$(filter-out $(1),$(FOR)),everything)
PACKAGES = $(BUILD_PACKAGES) $(if $(call needed_beyond,$(BUILD_GOALS)),$(TEST_PACKAGES)) \
  $(if $(call needed_beyond,$(BUILD_GOALS) $(TEST_GOALS)),$(OTHER_PACKAGES))
comma := ,
# The shell chooses, since apt knows its packages only after the update.
available = $(if $(word 2,$(1)),$$(apt-cache show $(firstword $(1)) 2>/dev/null | \
  grep -q ^Version && echo $(firstword $(1)) || echo $(word 2,$(1))),$(1))

deps:  ## Install the packages that the other goals need; alone, all of them (Debian, Ubuntu)
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-upgrade \
	  $(foreach package,$(sort $(PACKAGES)),$(call available,$(subst $(comma), ,$(package))))
	$(if $(call needed_beyond,$(BUILD_GOALS)),tests/support/unpack-servers $(SERVERS))

run: all  ## Trace a sample command
	$(O)/pfx-trace -y -e openat,read,write cat /etc/debian_version

clean:  ## Remove what was built
	rm -rf $(O)

help:  ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile mk/*.mk | expand -t 18

$(O)/pfx-trace: $(O)/src/main.o $(O)/libpfx.a
	$(call say,LINK)
	$(link)

$(O)/libpfx.a: $(OBJECTS)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcsT $@ $^

$(O)/%.o: %.cpp | $(GENERATED_HEADERS)
	$(call say,CXX)
	$(compile)

# The folder's own time changes when a file is added or removed.
$(O)/folders/%.cpp: %/.
	@mkdir -p $(@D)
	$(Q)printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' \
	  $(sort $(wildcard $*/*.cpp)) > $@.new
	$(Q)cmp -s $@.new $@ || cp $@.new $@

$(O)/folders/%.o: $(O)/folders/%.cpp | $(GENERATED_HEADERS)
	$(call say,CXX)
	$(compile)

-include $(call find,$(addprefix $(O)/,src folders tests bpf generated manual),*.d)
endif
