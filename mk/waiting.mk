TEST_PACKAGES += postgresql
