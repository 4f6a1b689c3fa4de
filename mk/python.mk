# CPython's layouts are committed, since no machine has the headers of every version.
#   make python-facts PYTHONS='/opt/python-*/bin/python3'
TEST_PACKAGES += libpython3-dev
PYTHONS ?= $(PYTHON)
PYTHON_FACTS := $(PYTHON) -B src/runtimes/python/extract_layouts.py

.PHONY: python-facts check-python-facts
python-facts:  ## Extract CPython's layouts from the headers of PYTHONS, which must be all versions
	$(Q)$(PYTHON_FACTS) $(PYTHONS) > $(O)/layouts.inc && mv $(O)/layouts.inc src/runtimes/python

check-facts: check-python-facts
check-python-facts:
	$(Q)$(PYTHON_FACTS) --check $(PYTHONS)

tidy/src/runtimes/python/layout_probe.c: TIDY_FLAGS = -isystem $(python_headers) \
  -isystem $(python_headers)/internal
python_headers = $(shell $(PYTHON) -c "import sysconfig; print(sysconfig.get_path('include'))")
