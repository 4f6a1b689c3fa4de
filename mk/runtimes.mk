# The languages whose frames appear in stacks. `make test` uses Debian's versions of them.
TEST_PACKAGES += gunicorn python3-flask

# A guest has no compilers. A program is built for it if a comment in it says "runs in a guest".
GUEST_PACKAGES_arm64 += default-jre-headless
GUEST_SOURCES := $(shell grep -il 'runs in a guest' /dev/null \
  $(wildcard tests/programs/java/*.java tests/programs/go/*.go))

.PHONY: language-programs
language-programs: $(patsubst %.java,$(O)/%.class,$(filter %.java,$(GUEST_SOURCES))) \
  $(foreach kind,% %-stripped,$(patsubst %.go,$(O)/$(kind),$(filter %.go,$(GUEST_SOURCES))))

$(O)/tests/programs/java/%.class: tests/programs/java/%.java
	$(call say,JAVAC)
	$(Q)javac -sourcepath $(<D) -d $(@D) $<

$(O)/tests/programs/go/%: tests/programs/go/%.go
	$(call say,GO)
	$(Q)go build -o $@ $<

$(O)/tests/programs/go/%-stripped: tests/programs/go/%.go $(O)/tests/programs/go/%
	$(call say,GO)
	$(Q)go build -ldflags='-s -w' -o $@ $<

# Other versions come from conda-forge. tests/support/runtimes.py finds them by these names.
CONDA_RUNTIMES ?= /var/cache/pfx-trace/runtimes
RUNTIME_VERSIONS := $(addprefix python-3.,9 10 11 12 13 14 14t) unknown-python-3.15 \
  openjdk-21 openjdk-25 go-1.18 go-1.26
LANGUAGE_TESTS := $(wildcard $(addprefix tests/live/test_,python_*.py java_*.py goroutines.py))

# The other dependencies of Java and Go are a desktop's libraries and a C compiler.
$(CONDA_RUNTIMES)/%/installed: CONDA_PACKAGE = --no-deps $(subst -,=,$*)
$(CONDA_RUNTIMES)/python-%/installed: CONDA_PACKAGE = $(subst -,=,$*)
$(CONDA_RUNTIMES)/unknown-%/installed: CONDA_PACKAGE = $(subst -,=,$(*:unknown-%=%))
$(CONDA_RUNTIMES)/python-%t/installed: CONDA_PACKAGE = python-freethreading=$(*:python-%t=%)
$(CONDA_RUNTIMES)/%/installed:
	@command -v micromamba >/dev/null || { echo 'installing $* needs micromamba' >&2; exit 1; }
	$(call say,FETCH)
	$(Q)rm -rf $(@D)
	$(Q)micromamba create --quiet --yes --prefix $(@D) --channel conda-forge $(CONDA_PACKAGE)
	$(Q)touch $@

.PHONY: conda-runtimes test-runtimes
# One at a time, since they share micromamba's cache.
conda-runtimes:
	$(Q)set -e; for version in $(RUNTIME_VERSIONS); do \
	  $(MAKE) -s $(CONDA_RUNTIMES)/$$version/installed; done

# A test's id names its version, by which those on Debian's are left out.
test-runtimes: export PFX_RUNTIMES := $(CONDA_RUNTIMES)
test-runtimes: conda-runtimes $(O)/pfx-trace  ## Test the frames of conda-forge's Python, Java and Go (as root)
	$(Q)$(MAKE) check-python-facts PYTHONS='$(CONDA_RUNTIMES)/python-*/bin/python3'
	$(test_python) -m pytest -c tests/pytest.ini $(or $(T),$(LANGUAGE_TESTS)) \
	  -k '$(subst $() , or ,$(RUNTIME_VERSIONS))'
