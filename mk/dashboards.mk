# The dashboards and the recording rules are committed, so that they can be used without a build.

.PHONY: dashboards
dashboards:
	PYTHONPATH=scripts $(PYTHON) -B -m dashboards dashboards
	{ printf '%s\n' '# Made by `make dashboards`.' 'apiVersion: monitoring.coreos.com/v1' 'kind: PrometheusRule' \
		'metadata: {name: pmu-exporter}' 'spec:' '  groups:'; \
		sed -sE '1,/^groups:/d; /^ *(#|$$)/d; s/^/  /' dashboards/prometheus/*.yml; } >packaging/kubernetes/operator/rules.yaml

# Grafana's libraries and types, for the tests of the dashboards.
GRAFANA := $(BUILD)/grafana

$(GRAFANA)/installed: $(addprefix tests/dashboards/,package.json package-lock.json .npmrc)
	@mkdir -p $(@D) && cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

$(GRAFANA)/page.js: $(GRAFANA)/installed $(wildcard tests/dashboards/page/*.js)
	@rm -rf $(@D)/page && cp -r tests/dashboards/page $(@D)
	cd $(@D) && node_modules/.bin/esbuild page/index.js --bundle --outfile=page.js --log-level=error \
		--define:global=window --define:process.env.NODE_ENV='"production"' --banner:js='var process={env:{}};' \
		$(foreach kind,svg png ttf,--loader:.$(kind)=dataurl) --alias:react-router-dom-v5-compat=react-router-dom \
		--alias:@grafana/plugin-compat/datasources=./page/absent.js

# A simulated host on the virtual clock, for tests/support/history.py.
$(BUILD)/sim/host-history: $(BUILD)/obj/tests/dashboards/host_history.o $(call objects,$(wildcard tests/sim/*.c)) \
		$(BUILD)/libunit.a $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka $(DAEMON_LIBS)

.PHONY: fleet-picture
fleet-picture:
	BUILD=$(BUILD) $(PYTHON) -m pytest -q tests/e2e/test_drawn_dashboards.py -k fleet-
	$(PYTHON) -c 'from PIL import Image; \
		Image.open("$(BUILD)/screenshots/fleet.png").crop((0, 0, 1600, 910)).quantize().save("docs/images/fleet.png")'
