BUILD_PACKAGES += libprotozero-dev libutfcpp-dev
TEST_PACKAGES += jq nodejs protobuf-compiler rapidjson-dev

# Without a loader, its recordings name none of the machine's libraries.
$(O)/tests/programs/format_sample $(O)/tests/programs/format_sample-32: PROGRAM_LDFLAGS += -static
