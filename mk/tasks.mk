# What a person runs. Each target installs the Debian packages that it lacks, and only then builds, in a make of
# its own: this one may have looked for libraries before they were there.

NEED := scripts/install-packages build libraries
SUBMAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
TEST_PACKAGES := cross vm deb rpm fuzz 'test*'
BENCHES ?= $(patsubst tests/bench/bench_%.py,%,$(sort $(wildcard tests/bench/bench_*.py)))
WITH_SUPPORT := PYTHONPATH=tests BUILD=$(BUILD) $(PYTHON)

.PHONY: run simulate check test test-platforms bench demo conformance docs

# Counting on every CPU takes root; the process that serves drops it at once.
run:
	@$(NEED)
	+@$(SUBMAKE) -s all
	scripts/as-root $(BUILD)/pmu-exporter $(if $(findstring --web.listen-address,$(ARGS)),,--web.listen-address=localhost:10074) $(ARGS)

simulate:
	@$(NEED)
	+@$(SUBMAKE) -s all sim-programs
	@scripts/simulate $(BUILD)/sim/pmu-exporter --web.listen-address=127.0.0.1:10074 $(ARGS)

# The quick tests, without root, a VM or a browser.
check:
	@$(NEED) test test-import test-tables
	@BUILD=$(BUILD) $(PYTHON) scripts/check.py check

docs:
	$(PYTHON) scripts/list_series.py > docs/series.md

test:
	@$(NEED) $(TEST_PACKAGES)
	@scripts/as-root env BUILD=$(BUILD) $(PYTHON) scripts/check.py $(or $(STAGES),test)

# The rigs that are too slow for `make test`. Debian has no Kubernetes, so that comes from conda-forge.
KUBERNETES ?= $(abspath $(BUILD))/kubernetes/bin
test-platforms:
	@$(NEED) $(TEST_PACKAGES) platforms
	@test -x $(KUBERNETES)/kubelet || micromamba create -qy -p $(dir $(KUBERNETES)) -c conda-forge \
		etcd kubernetes-client kubernetes-helm kubernetes-node kubernetes-server || \
		{ echo "Install micromamba, or name a folder with Kubernetes, etcd and helm: KUBERNETES=DIR" >&2; exit 2; }
	+@$(SUBMAKE) -s all arm64
	CORPUS="$(CORPUS)" KUBERNETES=$(KUBERNETES) $(WITH_SUPPORT) -m pytest -q tests/platforms $(ARGS)

bench:
	@$(NEED) $(TEST_PACKAGES) bench
	+@$(SUBMAKE) -s all sim-programs arm64
	@status=0; for name in $(BENCHES); do \
		printf '\n## %s\n\n' $$name; $(WITH_SUPPORT) tests/bench/bench_$$name.py || status=1; \
	done; exit $$status

demo:
	@$(NEED) cross vm
	+@$(SUBMAKE) -s arm64
	@$(WITH_SUPPORT) tests/demo.py $(ARGS)

conformance:
	@test -d "$(CORPUS)" || { echo "Name the folder of conformance data: make conformance CORPUS=DIR" >&2; exit 2; }
	@$(NEED) $(TEST_PACKAGES)
	+@$(SUBMAKE) -s all
	CORPUS="$(CORPUS)" $(WITH_SUPPORT) -m pytest -q tests/conformance
