# Compiles config/tables/ into the library: src/table/builtin.h declares what this generates.

TABLE_FOLDERS := $(wildcard config/tables config/tables/uncore)
TABLE_FILES := $(foreach folder,$(TABLE_FOLDERS),$(addsuffix .json,$(sort $(basename $(wildcard $(folder)/*.json)))))
table_symbol = table_text_$(subst .,_,$(subst -,_,$(basename $(notdir $(1)))))

LIBRARY_OBJECTS += $(BUILD)/obj/builtin_files.o

$(BUILD)/obj/builtin_files.o: $(TABLE_FILES) $(TABLE_FOLDERS) src/table/builtin.h mk/tables.mk
	@mkdir -p $(@D)
	@{ echo '#include "table/builtin.h"'; \
	$(foreach file,$(TABLE_FILES),echo 'EMBED_FILE($(call table_symbol,$(file)), "$(file)");';) \
	echo 'const struct builtin_file builtin_files[] = {'; \
	$(foreach file,$(TABLE_FILES),echo '{ "$(basename $(notdir $(file)))", $(call table_symbol,$(file)), \
		$(if $(findstring /uncore/,$(file)),true,false) },';) \
	echo '{ 0 } };'; } | tr -d '\\' > $(@:.o=.c)
	CCACHE_DISABLE=1 $(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -fno-lto -c -o $@ $(@:.o=.c)

ifdef FUZZING
$(BUILD)/fuzz_editor: $(call objects,$(wildcard src/pmuctl/editor/*.c) src/pmuctl/table_report.c)
endif
