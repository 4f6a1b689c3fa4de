# Unit tests need no root. Each folder under tests/unit is one program: `make unit-decode` runs one.
TEST_PACKAGES += libgtest-dev libgmock-dev

UNIT_SUITES := $(notdir $(patsubst %/,%,$(wildcard tests/unit/*/)))

.PHONY: test-unit unit-programs
unit-programs: $(UNIT_SUITES:%=$(O)/tests/unit/%.test)
test-unit: $(addprefix unit-,$(UNIT_SUITES))  ## Run the unit tests

unit-%: $(O)/tests/unit/%.test
	$(Q)$< --gtest_brief=1

$(O)/folders/tests/unit/%.o: OPTIMIZE := -O0
$(O)/folders/tests/unit/%.o: INCLUDES += -Itests/unit
$(O)/tests/unit/%.test: LIBRARIES += -lgmock_main -lgmock -lgtest
$(O)/tests/unit/%.test: $(O)/folders/tests/unit/%.o $(O)/libpfx.a
	$(call say,LINK)
	$(link)
