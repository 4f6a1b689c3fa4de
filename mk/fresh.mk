# Only a machine that has nothing shows that `deps` installs everything.
#   make test-fresh SUITES=sid
#   make test-fresh SUITES=trixie CMD='make deps test-live'   in the root that an earlier run left
OTHER_PACKAGES += debootstrap
SUITES ?= bookworm trixie

fresh_root = $(VM_CACHE)/fresh/$(1)
in_fresh_root = VM_CACHE=$(VM_CACHE) tests/fresh/run

.PHONY: test-fresh fresh-roots test-fresh-roots adopt-fresh-build
test-fresh: export FRESH_COMMAND := $(value CMD)
test-fresh:  ## Run the README's commands in new, minimal roots of Debian 12 and 13 (as root)
ifdef CMD
	$(Q)set -e; for suite in $(SUITES); do $(in_fresh_root) $$suite "$$FRESH_COMMAND"; done
else
	$(Q)$(MAKE) fresh-roots
	$(Q)$(MAKE) test-fresh-roots
endif

fresh-roots: $(SUITES:%=fresh-root-%)

fresh-root-%:
	$(Q)rm -rf --one-file-system $(call fresh_root,$*)
	$(Q)$(in_fresh_root) $* 'tests/fresh/check build'

# One after another: the suites would disturb each other's timing.
test-fresh-roots:
	$(Q)set -e; for suite in $(SUITES); do $(MAKE) test-root-$$suite; done

# Only the first runs all the tests. A root that fails is kept.
test-root-%:
	$(Q)$(in_fresh_root) $* 'tests/fresh/check test$(if $(filter $(firstword $(SUITES)),$*),,-most)'
	$(Q)rm -rf --one-file-system $(call fresh_root,$*)

# On Debian 12, this saves compiling what that root has just compiled.
adopt-fresh-build:
	$(Q)mkdir -p $(O)
	$(Q)cd $(call fresh_root,bookworm)/root/pfx-trace/build && \
	  cp -a bpf folders generated src $(abspath $(O))
