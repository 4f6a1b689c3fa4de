# The plugin is tested on a real cluster of two nodes, in one guest. Debian has no Kubernetes
# server, so this target alone needs micromamba.
OTHER_PACKAGES += openssl

KUBERNETES_PREFIX = $(VM_CACHE)/amd64/root/opt/kubernetes
KUBERNETES_SECONDS ?= 2400
$(O)/tests/programs/heartbeat: PROGRAM_LDFLAGS += -static

# Go's vector code is slower under emulation than its plain code, hence the plain CPU.
GUEST_OPTIONS_amd64-images := --kernel linux-image-amd64 --cpus 1 --cpu qemu64 \
  --keep $(O)/kubernetes/images.tar
GUEST_OPTIONS_amd64-kubernetes := --kernel linux-image-amd64 --cpus 1 --cpu qemu64 --memory 4096 \
  --seconds $(KUBERNETES_SECONDS)

.PHONY: test-kubernetes kubernetes-programs
test-kubernetes: export GUEST_TEXT := $(value T)
test-kubernetes: kubernetes-programs $(O)/pfx-trace $(addprefix $(O)/kubernetes/,images.tar tls.pem)  ## Test the kubectl plugin on a real cluster, in a guest
	$(call boot,amd64-kubernetes,$(GUEST_PYTEST) -s --timeout 1200 \
	  $${GUEST_TEXT:-tests/vm/test_kubernetes.py})

kubernetes-programs: vm-root-amd64
	$(Q)test -x $(KUBERNETES_PREFIX)/bin/kubelet || micromamba create --quiet --yes \
	  --prefix $(KUBERNETES_PREFIX) --channel conda-forge \
	  etcd kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34

$(O)/kubernetes/images.tar: $(O)/static/NOTICES $(O)/tests/programs/heartbeat Containerfile \
  tests/vm/build-images | vm-root-amd64
	$(call say,IMAGE)
	$(call boot,amd64-images,tests/vm/build-images)

# A key and its certificate, for the guest's servers.
$(O)/kubernetes/tls.pem:
	$(call say,KEY)
	$(Q)openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 3650 \
	  -subj /CN=guest -addext subjectAltName=IP:127.0.0.1 -keyout $(@D)/key.pem -out $@ 2>/dev/null
