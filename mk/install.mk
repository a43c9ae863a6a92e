# make install and make uninstall.

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/etc,$(PREFIX)/etc)
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions

# Man pages and completion come from --help, so a cross build takes them from a build that runs here.
NATIVE_BUILD ?= $(BUILD)
MANUALS := $(NATIVE_BUILD)/manuals
DASHBOARD_PROVIDER := dashboards/provisioning/dashboards/pmu-exporter.yml
KMOD_SOURCES := $(addprefix packaging/kmod/,Kbuild dkms.conf pmu_user_access.c)
PROGRAMS := $(BUILD)/pmu-exporter $(BUILD)/pmuctl

ifeq ($(NATIVE_BUILD),$(BUILD))
$(MANUALS)/done: $(PROGRAMS) $(wildcard packaging/manuals/*.py)
	@command -v $(PYTHON) >/dev/null || \
		{ echo "The man pages need $(PYTHON). Install python3, or name it with PYTHON=." >&2; exit 1; }
	@rm -rf $(@D)
	$(PYTHON) -B packaging/manuals/generate.py $(BUILD) $(VERSION) $(@D)
	@touch $@
endif

# Each takes where to, and what. install_filled puts the real paths into a template.
install_data = install -D -m644 -t "$(DESTDIR)$(1)" $(2)
install_tree = find $(2) -type f -print0 | xargs -0 -I{} install -D -m644 {} "$(DESTDIR)$(1)/{}"
install_filled = sed 's|/usr/bin/|$(BINDIR)/|; s|/usr/share/|$(DATADIR)/|; s|/etc/default/|$(SYSCONFDIR)/default/|; \
	s|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' $(2) | install -D -m644 /dev/stdin "$(DESTDIR)$(1)"

.PHONY: manuals install uninstall
manuals: $(MANUALS)/done

install: $(PROGRAMS) manuals
	install -D -m755 -t "$(DESTDIR)$(BINDIR)" $(PROGRAMS)
	@$(call install_filled,$(UNITDIR)/pmu-exporter.service,packaging/systemd/pmu-exporter.service)
	@$(call install_filled,$(UNITDIR)/pmu-exporter.socket,packaging/systemd/pmu-exporter.socket)
	@$(call install_filled,$(UNITDIR)/pmu-profile.service,packaging/systemd/pmu-profile.service)
	@test -e "$(DESTDIR)$(SYSCONFDIR)/default/pmu-exporter" || \
		$(call install_filled,$(SYSCONFDIR)/default/pmu-exporter,packaging/systemd/pmu-exporter.default)
	@$(call install_data,$(PREFIX)/include,include/*.h)
	@$(call install_filled,$(DATADIR)/pkgconfig/pmu_counter.pc,packaging/pmu_counter.pc.in)
	@$(call install_data,$(DATADIR)/man/man1,$(MANUALS)/man/*)
	@$(call install_data,$(DATADIR)/bash-completion/completions,$(MANUALS)/bash/*)
	@$(call install_data,$(DATADIR)/fish/vendor_completions.d,$(MANUALS)/fish/*)
	@$(call install_data,$(ZSHDIR),$(MANUALS)/zsh/*)
	@$(call install_data,$(DATADIR)/doc/pmu-exporter,LICENSE $(wildcard README.md))
	@$(call install_tree,$(DATADIR)/doc/pmu-exporter,docs)
	@$(call install_tree,$(DATADIR)/pmu-exporter,config dashboards)
	@$(call install_filled,$(DATADIR)/pmu-exporter/$(DASHBOARD_PROVIDER),$(DASHBOARD_PROVIDER))
	@$(call install_data,$(DATADIR)/pmu-exporter/kmod,$(KMOD_SOURCES))

# Removes the files that an install would write, apart from the administrator's flags.
uninstall:
	@stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && $(MAKE) -s install DESTDIR="$$stage" && \
		rm "$$stage$(SYSCONFDIR)/default/pmu-exporter" && \
		find "$$stage" -type f -printf '%P\0' | xargs -0 -I{} rm -f "$(DESTDIR)/{}"
	@find "$(DESTDIR)$(DATADIR)/pmu-exporter" "$(DESTDIR)$(DATADIR)/doc/pmu-exporter" -type d -empty -delete
