# The README's picture.

.PHONY: top-picture
top-picture:
	@$(NEED) test test-top
	@$(WITH_SUPPORT) tests/top_picture.py docs/images/top.png

# Tests of the view link its objects, which are not in the library.
TOP_OBJECTS := $(call objects,$(addprefix src/pmuctl/top/,screen.c summary.c view.c view_json.c))
$(BUILD)/unit/test_top $(BUILD)/fuzz_exposition: $(TOP_OBJECTS)
