# Sources are found by wildcard. Each file in mk/ adds one group of targets.

VERSION := $(shell cat VERSION)
PREFIX ?= /usr/local
BUILD ?= build
DEBUG_FLAGS ?= -g
CFLAGS ?= -O2 $(DEBUG_FLAGS) -fstack-protector-strong -fstack-clash-protection -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro,-z,now
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3

DAEMON_PACKAGES := libmicrohttpd jansson libsystemd libisal yaml-0.1 libcrypt gnutls
PMUCTL_PACKAGES := jansson zlib gnutls libplist-2.0 libelf libcurl libpng libzstd libdw libprotobuf-c
DAEMON_LIBS = $(shell $(PKG_CONFIG) --libs $(DAEMON_PACKAGES)) -lm -ldl
PMUCTL_LIBS = $(shell $(PKG_CONFIG) --libs $(PMUCTL_PACKAGES)) -liberty -lm

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla $(if $(WERROR),-Werror)
DEFINES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPMU_VERSION='"$(VERSION)"'
PROJECT_CFLAGS = -std=gnu11 -pthread -Isrc -Iinclude $(DEFINES) $(WARNINGS) $(EXTRA_CFLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(EXTRA_CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(1)))

# Everything but the two main() files is one archive, so a program links only the modules that it calls, and a
# test replaces a file (host/perf.c) by naming its own object first.
DAEMON_MAIN := src/exporter/main.c
PMUCTL_SOURCES := $(wildcard src/pmuctl/*.c src/pmuctl/*/*.c)
SOURCES := $(wildcard src/*/*.c src/*/*/*.c)
LIBRARY := $(BUILD)/libpmu.a
LIBRARY_OBJECTS := $(call objects,$(filter-out $(DAEMON_MAIN) $(PMUCTL_SOURCES),$(SOURCES)))
PMUCTL_OBJECTS := $(call objects,$(PMUCTL_SOURCES))

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/pmu-exporter $(BUILD)/pmuctl

include $(sort $(wildcard mk/*.mk))

$(BUILD)/obj/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(LIBRARY): $(LIBRARY_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/pmu-exporter: $(call objects,$(DAEMON_MAIN)) $(LIBRARY)
	$(LINK) $^ $(DAEMON_LIBS)

$(BUILD)/pmuctl: $(PMUCTL_OBJECTS) $(LIBRARY)
	$(LINK) $^ $(PMUCTL_LIBS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
