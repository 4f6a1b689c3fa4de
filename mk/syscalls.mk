# The syscall descriptions become C++ tables at build time. Only refreshing their facts needs the
# other ABIs' kernel headers, which come with the tests' packages.
DESCRIPTIONS := $(sort $(wildcard syscalls/*.sys))
DESCRIBED := $(O)/generated/described
GENERATOR := CLANG=$(CLANG) PYTHONPYCACHEPREFIX=$(O)/pycache $(PYTHON) -m syscalls.generator

GENERATED_HEADERS += $(DESCRIBED)/stamp
OBJECTS += $(DESCRIBED)/schema.o

# The generator rewrites only the files that change; the empty recipe has make look at them again.
$(DESCRIBED)/stamp: syscalls $(DESCRIPTIONS) $(wildcard syscalls/facts/* syscalls/generator/*.py)
	$(call say,GEN)
	$(Q)$(GENERATOR) tables --output $(@D) $(DESCRIPTIONS) && touch $@
DESCRIBED_FILES := schema.cpp catalog.inc node_enums.hpp node_views.hpp trait.hpp \
  $(notdir $(DESCRIPTIONS:.sys=.hpp))
$(addprefix $(DESCRIBED)/,$(DESCRIBED_FILES)): $(DESCRIBED)/stamp
	@:

$(DESCRIBED)/schema.o: $(DESCRIBED)/schema.cpp
	$(call say,CXX)
	$(compile)

.PHONY: facts check-facts
facts: $(DESCRIPTIONS:syscalls/%.sys=facts-%)  ## Extract constants and layouts from the kernel's headers

facts-%: syscalls/%.sys
	$(Q)$(GENERATOR) facts $<

check-facts:  ## Fail if the committed facts differ from the kernel's headers
	$(Q)$(GENERATOR) check-facts $(DESCRIPTIONS)
