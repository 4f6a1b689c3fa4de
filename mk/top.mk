# --top draws with ncurses, and its tests run it in tmux.
PACKAGES += libncurses-dev tmux
LIBRARIES += -lncurses -ltinfo
