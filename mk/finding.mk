# A real server with a master and workers, to attach to by name.
TEST_PACKAGES += nginx-light
