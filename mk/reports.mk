# The tests of --report load profiles with libseccomp.
TEST_PACKAGES += libseccomp2

# A container's image holds it alone.
$(O)/tests/programs/confined_work $(O)/tests/programs/nothing: PROGRAM_LDFLAGS += -static
