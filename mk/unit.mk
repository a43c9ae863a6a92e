# cmocka programs: tests/unit/test_*.c, and the daemon and pmuctl on the simulated kernel.

SIM_OBJECTS := $(call objects,$(wildcard tests/sim/*.c))
UNIT_HELPERS := $(BUILD)/libunit.a
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))

$(BUILD)/obj/tests/%.o: PROJECT_CFLAGS += -Itests

$(UNIT_HELPERS): $(call objects,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcs $@ $^

# The archive is named twice, since a test may add objects that come after it.
$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(SIM_OBJECTS) $(UNIT_HELPERS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARY) -lcmocka $(DAEMON_LIBS) $(PMUCTL_LIBS)

$(BUILD)/sim/pmu-exporter: $(call objects,$(DAEMON_MAIN)) $(SIM_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(DAEMON_LIBS)

$(BUILD)/sim/pmuctl: $(PMUCTL_OBJECTS) $(SIM_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(PMUCTL_LIBS)

.PHONY: unit-programs sim-programs
unit-programs: $(UNIT_TESTS)
sim-programs: $(BUILD)/sim/pmu-exporter $(BUILD)/sim/pmuctl

.PHONY: unit unit-asan
unit: $(UNIT_TESTS:$(BUILD)/unit/%=run-unit-%)

run-unit-%: $(BUILD)/unit/%
	@timeout 600 $< 2>&1

unit-asan:
	+@$(MAKE) --no-print-directory BUILD=$(BUILD)/asan CFLAGS='-O1 -g1' \
		EXTRA_CFLAGS='-fsanitize=address,undefined -fno-sanitize-recover=all' unit
