# Ubuntu's bpftool on PATH is a wrapper that refuses to run unless the tools of the running kernel
# are installed. Any kernel's copy can make a skeleton.
ifeq ($(origin BPFTOOL),file)
BPFTOOL := $(firstword $(wildcard /usr/lib/linux-tools/*/bpftool) $(BPFTOOL))
endif

# Names what is missing before a compiler gives a worse message.
.PHONY: build-dependencies
build-dependencies:
	@CLANG='$(CLANG)' BPFTOOL='$(BPFTOOL)' PKG_CONFIG='$(PKG_CONFIG)' tests/setup/packages check build \
		$(if $(STATIC),static)
	@PKG_CONFIG='$(PKG_CONFIG)' tests/setup/check-libbpf

$(OBJECTS) $(BUILD)/bpf/tracer.bpf.o: | build-dependencies
