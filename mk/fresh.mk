# Only a machine that has nothing shows that `deps` installs everything.
#   make test-fresh SUITES=sid
#   make test-fresh SUITES=trixie CMD='make deps test-live'   in the root that an earlier run left
OTHER_PACKAGES += debootstrap
SUITES ?= bookworm trixie

.PHONY: test-fresh
test-fresh: export FRESH_COMMAND := $(value CMD)
# One after another: the suites would disturb each other's timing.
test-fresh:  ## Run the README's commands in new, minimal roots of Debian 12 and 13 (as root)
	$(Q)set -e; for suite in $(SUITES); do \
	  VM_CACHE=$(VM_CACHE) tests/fresh/run $$suite $${FRESH_COMMAND:+"$$FRESH_COMMAND"}; done
