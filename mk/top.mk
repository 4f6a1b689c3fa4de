# --top draws with ncurses, and its tests run it in tmux.
BUILD_PACKAGES += libncurses-dev
TEST_PACKAGES += tmux
LIBRARIES += -lncurses -ltinfo
