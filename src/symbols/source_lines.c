#include "symbols/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/file.h"
#include "base/keymap.h"
#include "base/mem.h"
#include "symbols/elf_image.h"

enum { DEEPEST_NESTING = 128 };

/* A function, class or namespace within another. */
struct nested_scope {
	Dwarf_Off parent;
	char *name; /* with those of its parents, once it is needed */
};

/*
 * libdw's own searches need .debug_aranges, which clang and Go leave out, and read a whole unit for each
 * address. So these tables hold the ranges of entries, with an entry's offset as the rank.
 */
struct source_lines {
	int debug_fd;
	Dwarf *dwarf;
	struct symtab units;
	struct keymap seen_units;
	struct symtab *functions; /* for each of those */
	size_t n_seen;
	struct keymap scope_numbers; /* by the entry's offset */
	struct nested_scope *scopes;
	size_t n_scopes;
};

static void add_ranges(struct symtab *table, Dwarf_Die *entry)
{
	Dwarf_Addr base, start, end;

	/* The linker moves the code that it drops to address 0. */
	for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
		if (start && start < end)
			symtab_add(table, start, end - start, "", dwarf_dieoffset(entry));
}

struct source_lines *source_lines_open(int fd, const char *build_id)
{
	struct source_lines *lines = xcalloc(1, sizeof(*lines));
	Dwarf_Die unit;

	lines->debug_fd = elf_open_debug_file(build_id);
	lines->dwarf = dwarf_begin(lines->debug_fd >= 0 ? lines->debug_fd : fd, DWARF_C_READ);
	for (Dwarf_CU *next = NULL; dwarf_get_units(lines->dwarf, next, &next, NULL, NULL, &unit, NULL) == 0;)
		if (unit.addr)
			add_ranges(&lines->units, &unit);
	symtab_index(&lines->units);
	return lines;
}

void source_lines_free(struct source_lines *lines)
{
	if (!lines)
		return;
	for (size_t i = 0; i < lines->n_seen; i++)
		symtab_release(&lines->functions[i]);
	free(lines->functions);
	for (size_t i = 0; i < lines->n_scopes; i++)
		free(lines->scopes[i].name);
	free(lines->scopes);
	keymap_release(&lines->scope_numbers);
	keymap_release(&lines->seen_units);
	symtab_release(&lines->units);
	dwarf_end(lines->dwarf);
	closep(&lines->debug_fd);
	free(lines);
}

static bool is_scope(Dwarf_Die *entry)
{
	int tag = dwarf_tag(entry);

	return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type;
}

/* `scope` is 0 at the top of a unit. */
static void add_functions(struct source_lines *lines, struct symtab *table, Dwarf_Die *parent,
			  Dwarf_Off scope, unsigned depth)
{
	Dwarf_Die entry;

	for (int r = dwarf_child(parent, &entry); r == 0; r = dwarf_siblingof(&entry, &entry)) {
		Dwarf_Off offset = dwarf_dieoffset(&entry);

		if (dwarf_tag(&entry) == DW_TAG_subprogram)
			add_ranges(table, &entry);
		if (scope && is_scope(&entry) && !dwarf_hasattr(&entry, DW_AT_linkage_name) &&
		    keymap_number(&lines->scope_numbers, offset, 0) == lines->n_scopes)
			ARRAY_APPEND(lines->scopes, lines->n_scopes)->parent = scope;
		if (depth < DEEPEST_NESTING)
			add_functions(lines, table, &entry, is_scope(&entry) ? offset : scope, depth + 1);
	}
}

static const struct symtab *functions_of(struct source_lines *lines, Dwarf_Die *unit)
{
	uint32_t number = keymap_number(&lines->seen_units, dwarf_dieoffset(unit), 0);

	if (number == lines->n_seen) {
		add_functions(lines, ARRAY_APPEND(lines->functions, lines->n_seen), unit, 0, 0);
		symtab_index(&lines->functions[number]);
	}
	return &lines->functions[number];
}

static bool find_entry(struct source_lines *lines, const struct symtab *table, uint64_t address,
		       Dwarf_Die *entry)
{
	const struct symbol *range = symtab_find(table, address);

	return range && dwarf_offdie(lines->dwarf, range->rank, entry);
}

/* Moves to the child that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	int r = dwarf_child(scope, scope);

	while (r == 0 && dwarf_haspc(scope, address) <= 0)
		r = dwarf_siblingof(scope, scope);
	return r == 0;
}

/* As "Parser::run" or "main::{lambda}::operator()". May be NULL. */
static const char *scoped_name(struct source_lines *lines, Dwarf_Die entry, unsigned depth)
{
	Dwarf_Attribute link;
	Dwarf_Die parent;

	while (depth++ < DEEPEST_NESTING && (dwarf_attr(&entry, DW_AT_abstract_origin, &link) ||
					     dwarf_attr(&entry, DW_AT_specification, &link)))
		dwarf_formref_die(&link, &entry);

	const char *name = dwarf_diename(&entry) ?: dwarf_tag(&entry) == DW_TAG_namespace ? NULL : "{lambda}";
	long number = keymap_find(&lines->scope_numbers, dwarf_dieoffset(&entry), 0);
	struct nested_scope *scope = number < 0 || depth >= DEEPEST_NESTING ? NULL : &lines->scopes[number];

	if (scope && !scope->name && dwarf_offdie(lines->dwarf, scope->parent, &parent)) {
		const char *outer = scoped_name(lines, parent, depth);

		if (!scope->name)
			scope->name =
				outer && name ? xasprintf("%s::%s", outer, name) : xstrdup(outer ?: name);
	}
	return scope ? scope->name : name;
}

/* Functions that no other unit can call have no linkage name. */
static const char *name_of(struct source_lines *lines, Dwarf_Die *function)
{
	Dwarf_Attribute name;

	return dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &name))
		       ?: dwarf_diename(function) ? scoped_name(lines, *function, 0)
						  : NULL;
}

static void find_call_site(Dwarf_Die *unit, Dwarf_Die *call, struct source_frame *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
		caller->line = (int)number;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
	    dwarf_getsrcfiles(unit, &files, NULL) == 0)
		caller->file = dwarf_filesrc(files, (size_t)number, NULL, NULL);
}

size_t source_lines_find(struct source_lines *lines, uint64_t address, struct source_frame *frames)
{
	struct source_frame outermost_first[MOST_SOURCE_FRAMES] = { 0 }, *frame = outermost_first;
	Dwarf_Die unit, scope;
	size_t count = 0;

	if (!find_entry(lines, &lines->units, address, &unit))
		return 0;
	if (find_entry(lines, functions_of(lines, &unit), address, &scope))
		while (frame + 1 < outermost_first + MOST_SOURCE_FRAMES && descend(&scope, address)) {
			const char *inlined = dwarf_tag(&scope) == DW_TAG_inlined_subroutine
						      ? name_of(lines, &scope)
						      : NULL;

			if (inlined) {
				find_call_site(&unit, &scope, frame++);
				frame->inlined = inlined;
			}
		}

	Dwarf_Line *line = dwarf_getsrc_die(&unit, address);

	frame->file = dwarf_linesrc(line, NULL, NULL);
	dwarf_lineno(line, &frame->line);
	for (size_t i = (size_t)(frame - outermost_first) + 1; i-- > 0;)
		frames[count++] = outermost_first[i];
	return count;
}
