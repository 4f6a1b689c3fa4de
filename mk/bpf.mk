BUILD_PACKAGES += bpftool,linux-tools-generic libbpf-dev libelf-dev liblz4-dev
LIBRARIES += -lbpf -lelf -llz4
# On Ubuntu 24.04, the one in PATH is a wrapper that needs the running kernel's own package.
BPFTOOL ?= $(lastword /usr/sbin/bpftool $(shell command -v bpftool) \
  $(shell ls -v /usr/lib/linux-tools/*/bpftool 2>/dev/null))
BPF_ARCH ?= $(if $(filter aarch64,$(shell uname -m)),arm64,x86)
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu17 -O2 -g -Wall $(FATAL_WARNINGS) \
  -D__TARGET_ARCH_$(BPF_ARCH) -Iinclude -Ivmlinux -fdebug-compilation-dir=.
GENERATED_HEADERS += $(patsubst %,$(O)/generated/%.skel.h,trace basic inquiry census)

$(O)/%.bpf.o: %.bpf.c
	$(call say,BPF)
	$(Q)$(CLANG) $(BPF_FLAGS) -MD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.dwarf
	$(Q)$(BPFTOOL) gen object $@ $@.dwarf

$(O)/generated/%.skel.h: $(O)/bpf/%.bpf.o
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf > $@
