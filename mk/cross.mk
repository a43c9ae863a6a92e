# Cross-building against Debian's libraries. build/arm64/X and build/armhf/X are build/X for that architecture.

CROSS_ARCHES := arm64 armhf
TRIPLET_amd64 := x86_64-linux-gnu
TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf

ifdef CROSS
SYSROOT := $(shell scripts/sysroot $(CROSS))
ifeq ($(SYSROOT),)
$(error Debian's $(CROSS) libraries could not be fetched; check that 'apt-get update' works)
endif
TRIPLET := $(TRIPLET_$(CROSS))
override CC := $(TRIPLET)-gcc --sysroot=$(SYSROOT)
override AR := $(TRIPLET)-ar
override PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLET)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config
else

define cross_rules
.PHONY: $(1)
$(1):
	+@$$(MAKE) --no-print-directory CROSS=$(1) BUILD=$(BUILD)/$(1) all

$(BUILD)/$(1)/%: FORCE
	+@$$(MAKE) --no-print-directory CROSS=$(1) BUILD=$(BUILD)/$(1) $$@
endef
$(foreach arch,$(CROSS_ARCHES),$(eval $(call cross_rules,$(arch))))
endif

.PHONY: FORCE
FORCE:
