# Two ways to get the tracer onto another machine: a Debian package, and one static file.
BUILD_PACKAGES += dpkg-dev libbz2-dev liblzma-dev
PACKAGING := $(O)/packaging

.PHONY: deb static
deb: $(O)/pfx-trace manual  ## Build a Debian package
	$(Q)rm -rf $(PACKAGING)/deb $(O)/pfx-trace_*.deb
	$(Q)$(MAKE) -s install PREFIX=/usr DESTDIR=$(PACKAGING)/deb/debian/pfx-trace
	$(Q)packaging/build-deb $(PACKAGING)/deb $(O)

static: $(O)/static/pfx-trace $(O)/static/NOTICES  ## Build one file that needs no libraries

# libdw and libelf need the three compressors. Debian has no libfmt.a.
$(O)/static/pfx-trace: LDFLAGS += -static -s -Wl,--gc-sections,-Map=$(PACKAGING)/static.map
$(O)/static/pfx-trace: $(O)/src/main.o $(O)/libpfx.a $(PACKAGING)/fmt.o | $(PACKAGING)/elfutils_search.o
	$(call say,LINK)
	$(filter-out -lfmt,$(link)) -lz -llzma -lbz2 -Wl,-u,cs_open -lcapstone \
	  -Wl,--start-lib $| -Wl,--end-lib

$(PACKAGING)/fmt.o: CPPFLAGS += -fkeep-inline-functions -ffunction-sections

$(O)/static/NOTICES: $(O)/static/pfx-trace packaging/collect-notices LICENSE
	$(call say,NOTICE)
	$(Q)packaging/collect-notices $(PACKAGING)/static.map > $@
