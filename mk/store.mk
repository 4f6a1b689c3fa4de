BUILD_PACKAGES += libzstd-dev zlib1g-dev libprotozero-dev
LIBRARIES += -lzstd -lz
