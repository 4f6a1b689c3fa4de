# The man page and the shell completions are templates, filled in from the table of options.
TEST_PACKAGES += groff-base zsh
PREFIX ?= /usr/local

MANUAL := $(patsubst %.in,$(O)/%,$(wildcard manual/*.in))
INSTALLED := bin/pfx-trace share/man/man1/pfx-trace.1 share/bash-completion/completions/pfx-trace \
  share/zsh/site-functions/_pfx-trace share/doc/pfx-trace bin/kubectl-pfx_trace share/pfx-trace

.PHONY: manual install uninstall
manual: $(MANUAL)  ## Build the man page and the shell completions

install: $(O)/pfx-trace $(MANUAL)  ## Install under PREFIX (/usr/local), inside DESTDIR
	install -D -m 755 $(O)/pfx-trace "$(DESTDIR)$(PREFIX)/$(word 1,$(INSTALLED))"
	install -D -m 644 $(O)/manual/pfx-trace.1 "$(DESTDIR)$(PREFIX)/$(word 2,$(INSTALLED))"
	install -D -m 644 $(O)/manual/completion.bash "$(DESTDIR)$(PREFIX)/$(word 3,$(INSTALLED))"
	install -D -m 644 $(O)/manual/completion.zsh "$(DESTDIR)$(PREFIX)/$(word 4,$(INSTALLED))"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/$(word 5,$(INSTALLED))" LICENSE CHANGELOG.md $(wildcard docs/*.md)
	install -D -m 755 kubernetes/kubectl_pfx_trace.py "$(DESTDIR)$(PREFIX)/$(word 6,$(INSTALLED))"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/$(word 7,$(INSTALLED))" kubernetes/rbac.yaml
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/$(word 7,$(INSTALLED))/pfx_kubectl" $(wildcard kubernetes/pfx_kubectl/*.py)

uninstall:  ## Remove what `install` put there
	rm -rf $(foreach path,$(INSTALLED),"$(DESTDIR)$(PREFIX)/$(path)")

$(O)/manual/fill: $(O)/manual/fill.o $(O)/libpfx.a
	$(call say,LINK)
	$(link)

$(MANUAL): $(O)/%: %.in $(O)/manual/fill
	$(call say,FILL)
	$(Q)$(O)/manual/fill < $< > $@

-include $(O)/manual/fill.d
