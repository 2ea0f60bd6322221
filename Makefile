# `make` builds build/offcpu and installs nothing. V=1 shows the commands.
VERSION := 0.1.0
BUILD ?= build

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions

ifeq ($(origin CC),default)
CC := clang
endif
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
ARCH ?= $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

LIBRARIES := libbpf libelf libdw liblzma libzstd zlib
# Loaded when they are first needed, so only their headers take part in the build.
LOADED_LIBRARIES := capstone libcurl
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
ALL_CPPFLAGS = -D_GNU_SOURCE -DOFFCPU_VERSION='"$(VERSION)"' -Isrc -I. -isystem $(BUILD)/generated \
	$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) $(LOADED_LIBRARIES)) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread -fstack-protector-strong $(WARNINGS) $(CFLAGS)
ALL_LDLIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -ldl -lm $(LDLIBS)
# Set by `make static`. Such a program cannot load a library, so it takes Capstone with it.
ifdef STATIC
ALL_CPPFLAGS += -DOFFCPU_STATIC
ALL_LDLIBS = -static $(shell $(PKG_CONFIG) --static --libs $(LIBRARIES) capstone) -liberty -lm \
	$(LDLIBS)
endif
BPF_CFLAGS = -target bpf -mcpu=v3 -O2 -g -std=gnu11 -Wall -Wextra -Wno-unused-parameter \
	$(filter -Werror,$(CFLAGS)) -DOFFCPU_$(ARCH) -I. $(shell $(PKG_CONFIG) --cflags libbpf)

SOURCES := $(sort $(wildcard src/*/*.c src/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/src/cli/main.o
ARCHIVE := $(BUILD)/liboffcpu.a
SKELETON := $(BUILD)/generated/tracer.skel.h

ifeq ($(V),1)
Q :=
say = @:
else
Q := @
say = @printf '  %-6s %s\n' $(1) $(2)
endif

.DELETE_ON_ERROR:
.PHONY: all static install uninstall deb clean

all: $(BUILD)/offcpu

static:
	$(Q)$(MAKE) --no-print-directory STATIC=1 BUILD=$(BUILD)/static all
	@echo '$(BUILD)/static/offcpu needs no libraries. It leaves out --push and debuginfod.'

$(BUILD)/offcpu: $(MAIN) $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) -Wl,-z,relro,-z,now $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/bpf/tracer.bpf.o: bpf/tracer.bpf.c
	$(call say,BPF,$<)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.full
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(SKELETON): $(BUILD)/bpf/tracer.bpf.o
	$(call say,SKEL,$@)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< name tracer_bpf > $@

$(BUILD)/src/capture/tracer.o: $(SKELETON)

# The assembler embeds these, so the compiler's dependency lists do not have them.
$(BUILD)/src/export/page/assets.o: $(wildcard src/export/page/assets/*)
$(BUILD)/src/export/svg/draw.o: $(wildcard src/export/svg/assets/*)
$(BUILD)/src/export/web/script.o: $(wildcard src/export/web/assets/*)

$(BUILD)/offcpu.1: packaging/offcpu.1.in Makefile
	$(call say,GEN,$@)
	@mkdir -p $(@D)
	$(Q)sed 's/@VERSION@/$(VERSION)/' $< > $@

install: $(BUILD)/offcpu $(BUILD)/offcpu.1
	$(call say,COPY,"$(DESTDIR)$(PREFIX)")
	$(Q)install -D -m 755 $(BUILD)/offcpu "$(DESTDIR)$(BINDIR)/offcpu"
	$(Q)install -D -m 644 $(BUILD)/offcpu.1 "$(DESTDIR)$(MANDIR)/man1/offcpu.1"
	$(Q)install -D -m 644 packaging/offcpu.bash "$(DESTDIR)$(BASHDIR)/offcpu"
	$(Q)install -D -m 644 packaging/offcpu.zsh "$(DESTDIR)$(ZSHDIR)/_offcpu"

uninstall:
	$(call say,RM,"$(DESTDIR)$(PREFIX)")
	$(Q)rm -f "$(DESTDIR)$(BINDIR)/offcpu" "$(DESTDIR)$(MANDIR)/man1/offcpu.1" \
		"$(DESTDIR)$(BASHDIR)/offcpu" "$(DESTDIR)$(ZSHDIR)/_offcpu"

# dpkg-shlibdeps works only in a directory that has debian/control, so the package is staged there.
DEB_WORK := $(BUILD)/deb

deb: $(BUILD)/offcpu $(BUILD)/offcpu.1
	$(Q)rm -rf $(DEB_WORK)
	$(Q)$(MAKE) --no-print-directory install DESTDIR=$(DEB_WORK)/debian/offcpu PREFIX=/usr \
		ZSHDIR=/usr/share/zsh/vendor-completions $(addprefix --assume-old=,$^)
	$(Q)packaging/build-deb $(VERSION) $(DEB_WORK) $(BUILD)

clean:
	rm -rf $(BUILD)

include tests/tests.mk
-include $(OBJECTS:.o=.d) $(BUILD)/bpf/tracer.bpf.d
