# The tests of --report put nginx before a backend, and load profiles with libseccomp.
TEST_PACKAGES += libseccomp2 nginx-light

# A container's image holds it alone.
$(O)/tests/programs/confined_work: PROGRAM_LDFLAGS += -static
