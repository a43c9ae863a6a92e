# libFuzzer programs: tests/fuzz/fuzz_NAME.c, with seeds in tests/fuzz/seeds/NAME/.

FUZZ_SECONDS ?= 600
FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SANITIZERS := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

ifdef FUZZING
FUZZ_HELPERS := $(call objects,$(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c)))

$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(FUZZ_HELPERS) $(call objects,$(wildcard tests/sim/*.c)) \
		$(LIBRARY)
	$(LINK) -fsanitize=fuzzer $^ $(LIBRARY) $(DAEMON_LIBS) $(PMUCTL_LIBS)
else
FUZZ_MAKE = $(MAKE) --no-print-directory FUZZING=1 BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -gline-tables-only' \
	EXTRA_CFLAGS='$(FUZZ_SANITIZERS)'

$(BUILD)/fuzz/fuzz_%: FORCE
	+@$(FUZZ_MAKE) $@

.PHONY: fuzz fuzz-programs fuzz-briefly
fuzz:
	@$(NEED) fuzz
	+@$(SUBMAKE) -s -k $(FUZZERS:%=run-fuzz-%)

fuzz-programs:
	+@$(FUZZ_MAKE) $(FUZZERS:%=$(BUILD)/fuzz/fuzz_%)

run-fuzz-%: fuzz-programs
	@scripts/fuzz $(BUILD)/fuzz/fuzz_$* $(BUILD)/fuzz/corpus/$* -max_total_time=$(FUZZ_SECONDS)

# CI's run starts from the seeds alone, with a fixed random seed.
fuzz-briefly: $(FUZZERS:%=briefly-fuzz-%)

briefly-fuzz-%: fuzz-programs
	@rm -rf $(BUILD)/fuzz/brief/$*
	@scripts/fuzz $(BUILD)/fuzz/fuzz_$* $(BUILD)/fuzz/brief/$* -seed=1 -runs=20000 -max_total_time=2
endif
