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
