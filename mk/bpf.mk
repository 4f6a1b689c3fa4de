BUILD_PACKAGES += bpftool libbpf-dev libelf-dev liblz4-dev
LIBRARIES += -lbpf -lelf -llz4
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
BPF_ARCH ?= $(if $(filter aarch64,$(shell uname -m)),arm64,x86)
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu17 -O2 -g -Wall -Werror -D__TARGET_ARCH_$(BPF_ARCH) \
  -Iinclude -Ivmlinux -fdebug-compilation-dir=.
GENERATED_HEADERS += $(O)/generated/trace.skel.h $(O)/generated/basic.skel.h

$(O)/%.bpf.o: %.bpf.c
	$(call say,BPF)
	$(Q)$(CLANG) $(BPF_FLAGS) -MD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.dwarf
	$(Q)$(BPFTOOL) gen object $@ $@.dwarf

$(O)/generated/%.skel.h: $(O)/bpf/%.bpf.o
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf > $@
