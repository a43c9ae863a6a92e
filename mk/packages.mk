# Packages, tarballs and the container's files, all in build/packages/ and all from the programs that the tests
# run: build/ for this machine's architecture, and build/ARCH/ for another.

PACKAGES := $(NATIVE_BUILD)/packages
HOST_ARCH = $(shell dpkg --print-architecture)
ARCH = $(or $(CROSS),$(HOST_ARCH))
DEB_ARCHES ?= $(sort $(HOST_ARCH) arm64)
DIST_ARCHES ?= $(sort $(HOST_ARCH) $(CROSS_ARCHES))
DIST_PREFIX := /opt/pmu-exporter

# $(call for_arches,ARCHES,TARGET)
variables_for = $(if $(filter $(1),$(HOST_ARCH)),,CROSS=$(1) BUILD=$(BUILD)/$(1) NATIVE_BUILD=$(BUILD))
for_arches = $(SUBMAKE) -s manuals $(foreach arch,$(1),&& $(SUBMAKE) -s $(call variables_for,$(arch)) $(2))
STRIP ?= $(if $(CROSS),$(TRIPLET)-)strip
BUNDLE = packaging/dist/bundle "$$(scripts/sysroot $(ARCH))"

.PHONY: deb rpm dist image container-root one-deb one-dist one-container-root

deb:
	@$(NEED) manuals deb $(if $(filter-out $(HOST_ARCH),$(DEB_ARCHES)),cross)
	+@$(call for_arches,$(DEB_ARCHES),one-deb)

dist:
	@$(NEED) manuals cross
	+@$(call for_arches,$(DIST_ARCHES),one-dist)

# Needs no container engine.
IMAGE_ARCHES ?= amd64 arm64
image:
	@$(NEED) manuals cross
	+@$(call for_arches,$(IMAGE_ARCHES),one-container-root) >/dev/null
	@$(PYTHON) packaging/image/archive.py $(PACKAGES)/pmu-exporter-$(VERSION)-image.tar $(VERSION) \
		$(foreach arch,$(IMAGE_ARCHES),$(arch)=$(PACKAGES)/container-root$(if $(filter $(arch),$(HOST_ARCH)),,-$(arch)))
	@ls $(PACKAGES)/pmu-exporter-$(VERSION)-image.tar

container-root:
	@$(NEED)
	+@$(SUBMAKE) -s one-container-root

rpm:
	@$(NEED) manuals rpm
	+@$(SUBMAKE) -s manuals
	@rm -rf $(PACKAGES)/rpm
	@MAKEFLAGS= BUILD=$(BUILD) rpmbuild --quiet -bb --build-in-place --define 'project_version $(VERSION)' \
		--define '_topdir $(abspath $(PACKAGES)/rpm)' --define '_rpmdir $(abspath $(PACKAGES))' \
		--define '_dbpath $(abspath $(PACKAGES)/rpm/db)' \
		--define '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' packaging/rpm/pmu-exporter.spec
	@ls $(PACKAGES)/pmu-exporter-$(VERSION)-*.rpm

one-deb: STAGE = $(PACKAGES)/deb-$(ARCH)
one-deb: export PROJECT_MAKE = make -s -C $(CURDIR) CROSS=$(CROSS) BUILD=$(BUILD) NATIVE_BUILD=$(NATIVE_BUILD)
one-deb: $(PROGRAMS)
	@rm -rf $(STAGE) && mkdir -p $(STAGE) && cp -r packaging/debian $(STAGE)/
	@printf 'pmu-exporter (%s) unstable; urgency=medium\n\n  * Version %s.\n\n -- %s  %s\n' $(VERSION) $(VERSION) \
		"$$(sed -n 's/^Maintainer: //p' packaging/debian/control)" \
		"$$(date -R $(if $(SOURCE_DATE_EPOCH),-d @$(SOURCE_DATE_EPOCH)))" >$(STAGE)/debian/changelog
	@cd $(STAGE) && env -u MAKEFLAGS -u CC SYSROOT=$(SYSROOT) dpkg-buildpackage --build=any --no-pre-clean \
		--no-check-builddeps --no-sign --host-arch=$(ARCH) >log 2>&1 || { cat log; exit 1; }
	@ls $(PACKAGES)/pmu-exporter_$(VERSION)_$(ARCH).deb

one-dist: NAME = pmu-exporter-$(VERSION)-linux-$(ARCH)
one-dist: STAGE = $(PACKAGES)/dist-$(ARCH)
one-dist: TOP = $(STAGE)$(DIST_PREFIX)
one-dist: $(PROGRAMS)
	@rm -rf $(STAGE)
	+@$(MAKE) -s install DESTDIR=$(STAGE) PREFIX=$(DIST_PREFIX) SYSCONFDIR=/etc
	@mv $(STAGE)/etc $(TOP)/ && mv $(TOP)/bin $(TOP)/libexec && $(STRIP) $(TOP)/libexec/*
	@$(BUNDLE) $(TOP)/lib/pmu-exporter $(TOP)/share/doc/pmu-exporter/libraries $(PROGRAMS)
	@cd $(TOP) && mkdir libexec/loader && for name in $(notdir $(PROGRAMS)); do \
		install -D "$(CURDIR)/packaging/dist/launcher" bin/$$name && \
		ln -sr lib/pmu-exporter/ld-linux* libexec/loader/$$name || exit; done
	@tar -C $(dir $(TOP)) --owner=0 --group=0 --mode=go=rX --sort=name --transform='s,^pmu-exporter,$(NAME),S' \
		-czf $(PACKAGES)/$(NAME).tar.gz pmu-exporter
	@ls $(PACKAGES)/$(NAME).tar.gz

one-container-root: TOP = $(PACKAGES)/container-root$(CROSS:%=-%)
one-container-root: $(PROGRAMS)
	@rm -rf $(TOP) && install -d $(TOP)/etc $(TOP)/run && ln -s lib $(TOP)/lib64
	@install -D -s --strip-program=$(STRIP) -t $(TOP)/usr/bin $(PROGRAMS)
	@install -D -m644 -t $(TOP)/usr/share/doc/pmu-exporter LICENSE
	@$(BUNDLE) $(TOP)/lib $(TOP)/usr/share/doc/pmu-exporter/libraries $(PROGRAMS)
	@printf 'root:x:0:0::/:\nnobody:x:65534:65534::/:\n' | install -m644 /dev/stdin $(TOP)/etc/passwd
	@printf 'root:x:0:\nnogroup:x:65534:\n' | install -m644 /dev/stdin $(TOP)/etc/group
	@echo $(TOP)
