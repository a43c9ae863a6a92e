# The code that packs and unpacks pprof is generated. It is a system header, so that lint leaves it alone.
GENERATED := $(BUILD)/generated
PROJECT_CFLAGS += -isystem $(GENERATED)
LIBRARY_OBJECTS += $(call objects,$(GENERATED)/pprof.pb-c.c)

$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: src/profile/%.proto
	@mkdir -p $(@D)
	protoc --proto_path=$(<D) --c_out=$(@D) $<

$(call objects,$(wildcard src/profile/*.c src/pmuctl/profile/*.c) tests/fuzz/fuzz_pprof.c) type-check lint-tidy: \
	$(GENERATED)/pprof.pb-c.h
