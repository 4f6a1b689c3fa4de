# It also runs in containers that hold nothing else.
$(O)/tests/programs/puppet $(O)/tests/programs/puppet-32: PROGRAM_LDFLAGS += -static
