#include "table/cores.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"
#include "table/builtin_files.h"
#include "table/read.h"

enum { IMPLEMENTER_ARM = 0x41, IMPLEMENTER_APPLE = 0x61 };

/* An N2 from before r0p3, which the name neoverse-n2 stands for. */
#define YITIAN "yitian710"

const struct known_core known_cores[] = {
	{ 0x41, 0xd0c, "neoverse-n1", "n1 graviton2 altra" },
	{ 0x41, 0xd49, "neoverse-n2", "n2 " YITIAN },
	{ 0x41, 0xd8e, "neoverse-n3", "n3" },
	{ 0x41, 0xd40, "neoverse-v1", "v1 graviton3" },
	{ 0x41, 0xd4f, "neoverse-v2", "v2 graviton4 grace axion" },
	{ 0x41, 0xd84, "neoverse-v3", "v3 graviton5" },
	{ 0x41, 0xd83, "neoverse-v3ae", "v3ae" },
	{ 0x41, 0xd4a, "neoverse-e1", "e1" },
	{ 0x6d, 0xd49, "cobalt-100", "cobalt azure-cobalt azure-cobalt-100" },
	{ 0xc0, 0xac3, "ampereone", "ampere-one" },
	{ 0xc0, 0xac4, "ampereonex", "ampereone-m" },
	{ 0x4e, 0x010, "olympus", "vera t410" },
	{ 0x46, 0x003, "monaka", "fujitsu-monaka" },
	{ 0x48, 0xd02, "hip09", "" },
	{ 0x48, 0xd06, "hip12", "" },
	{ 0x51, 0x001, "oryon", "" },
	{ 0x42, 0x516, "thunderx2", "vulcan" },
	{ 0x43, 0x0af, "thunderx2", "" },
	{ 0x48, 0xd01, "tsv110", "hip08 hisilicon-tsv110 kunpeng920" },
	{ 0x46, 0x001, "a64fx", "fujitsu-a64fx" },
	{ 0x41, 0xd04, "cortex-a35", "a35" },
	{ 0x41, 0xd03, "cortex-a53", "a53" },
	{ 0x41, 0xd05, "cortex-a55", "a55" },
	{ 0x41, 0xd07, "cortex-a57", "a57" },
	{ 0x41, 0xd08, "cortex-a72", "a72 graviton1" },
	{ 0x41, 0xd09, "cortex-a73", "a73" },
	{ 0x41, 0xd0a, "cortex-a75", "a75" },
	{ 0x41, 0xd0b, "cortex-a76", "a76" },
	{ 0x41, 0xd0d, "cortex-a77", "a77" },
	{ 0x41, 0xd41, "cortex-a78", "a78" },
	{ 0x41, 0xd42, "cortex-a78ae", "a78ae" },
	{ 0x41, 0xd44, "cortex-x1", "x1" },
	{ 0x41, 0xd46, "cortex-a510", "a510" },
	{ 0x41, 0xd47, "cortex-a710", "a710" },
	{ 0x41, 0xd48, "cortex-x2", "x2" },
	{ 0x41, 0xd80, "cortex-a520", "a520" },
	{ 0x41, 0xd4d, "cortex-a715", "a715" },
	{ 0x41, 0xd81, "cortex-a720", "a720" },
	{ 0x41, 0xd87, "cortex-a725", "a725" },
	{ 0x41, 0xd4e, "cortex-x3", "x3" },
	{ 0x41, 0xd82, "cortex-x4", "x4" },
	{ 0x41, 0xd85, "cortex-x925", "x925" },
	{ 0x41, 0xd8b, "c1-pro", "" },
	{ 0x41, 0xd8c, "c1-ultra", "" },
	{ 0x41, 0xc05, "cortex-a5", "a5" },
	{ 0x41, 0xc07, "cortex-a7", "a7" },
	{ 0x41, 0xc08, "cortex-a8", "a8" },
	{ 0x41, 0xc09, "cortex-a9", "a9" },
	{ 0x41, 0xc0f, "cortex-a15", "a15" },
	{ 0x41, 0xc0e, "cortex-a17", "a17" },
	{ 0x61, 0x022, "apple-m1-icestorm", "icestorm" },
	{ 0x61, 0x023, "apple-m1-firestorm", "firestorm m1" },
	{ 0x61, 0x024, "apple-m1-pro-icestorm", "" },
	{ 0x61, 0x025, "apple-m1-pro-firestorm", "" },
	{ 0x61, 0x028, "apple-m1-max-icestorm", "" },
	{ 0x61, 0x029, "apple-m1-max-firestorm", "" },
	{ 0x61, 0x032, "apple-m2-blizzard", "blizzard" },
	{ 0x61, 0x033, "apple-m2-avalanche", "avalanche m2" },
	{ 0x61, 0x034, "apple-m2-pro-blizzard", "" },
	{ 0x61, 0x035, "apple-m2-pro-avalanche", "" },
	{ 0x61, 0x038, "apple-m2-max-blizzard", "" },
	{ 0x61, 0x039, "apple-m2-max-avalanche", "" },
};

const size_t n_known_cores = ARRAY_SIZE(known_cores);

static const struct {
	uint32_t implementer, part, arm_part;
} same_designs[] = { { 0x6d, 0xd49, 0xd49 }, { IMPLEMENTER_ARM, 0xd83, 0xd84 } };

uint32_t midr_of_design(uint32_t midr)
{
	for (size_t i = 0; i < ARRAY_SIZE(same_designs); i++)
		if (midr_implementer(midr) == same_designs[i].implementer &&
		    midr_part(midr) == same_designs[i].part)
			return midr_make(IMPLEMENTER_ARM, same_designs[i].arm_part, midr_revision(midr));
	return midr;
}

void table_match_same_designs(struct table *table)
{
	for (size_t m = 0; m < table->n_matches; m++) {
		for (size_t i = 0; i < ARRAY_SIZE(same_designs); i++) {
			struct core_match match = table->matches[m];

			if (match.implementer != IMPLEMENTER_ARM || match.part != same_designs[i].arm_part)
				continue;
			match.implementer = same_designs[i].implementer;
			match.part = same_designs[i].part;
			if (!table_matches(table, match_first_midr(&match)))
				*ARRAY_APPEND(table->matches, table->n_matches) = match;
		}
	}
}

static void hyphenate(char *name)
{
	for (; *name; name++)
		if (*name == '_' || *name == ' ')
			*name = '-';
}

/* People write graviton-4, Graviton4 and cobalt100. */
static bool is_same_name(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "-");
		b += strspn(b, "-");
		if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return !*a && !*b;
	}
}

static uint32_t midr_of_name(const char *name)
{
	uint32_t midr = builtin_first_midr(name);

	for (size_t i = 0; !midr && i < n_known_cores; i++) {
		const struct known_core *core = &known_cores[i];
		CLEANUP(strings_release) struct strings aliases = { 0 };

		strings_split(&aliases, core->aliases, " ");
		bool is_named = is_same_name(core->name, name);

		for (size_t j = 0; j < aliases.count; j++)
			is_named |= is_same_name(aliases.items[j], name);
		if (!is_named)
			continue;
		/* The table of the core's own name says which revision the name stands for. */
		midr = builtin_first_midr(core->name);
		if (!midr || is_same_name(name, YITIAN))
			midr = midr_make(core->implementer, core->part, 0);
	}
	return midr;
}

int core_parse(const char *text, struct core_identity *core, struct error *error)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	CLEANUP(freep) char *name = text_lower(xstrdup(text));
	CLEANUP(freep) char *hex = xasprintf("0x%s", text);
	uint64_t midr;

	hyphenate(name);
	if (text_equal(name, "armv8") || text_equal(name, "armv7") || text_equal(name, "generic")) {
		*core = (struct core_identity){ .pmu = text_equal(name, "armv7") ? "armv7" : NULL,
						.generic = text_equal(name, "generic") };
		return 0;
	}
	/* sysfs and boot logs print eight or sixteen hex digits, at times without 0x. */
	if (!((strlen(text) == 8 || strlen(text) == 16) && parse_u64(hex, &midr)) && !parse_u64(text, &midr))
		midr = midr_of_name(name);
	if (midr > 0xffff && midr <= UINT32_MAX) {
		*core = (struct core_identity){ .midr = (uint32_t)midr };
		return 0;
	}
	for (size_t i = 0; i < n_known_cores; i++)
		strings_add(&names, known_cores[i].name);
	return error_set(error, -EINVAL,
			 "'%.64s' is neither a known core nor a MIDR such as 0x410fd4f0; the nearest name is "
			 "'%s', and "
			 "'pmuctl list cpus' has them all",
			 text, names_nearest(&names, name));
}

uint32_t core_midr(const struct core_identity *core)
{
	if (core->midr || !core->pmu || !text_after(core->pmu, "armv") || !strchr(core->pmu, '_'))
		return core->midr;

	CLEANUP(freep) char *name = xstrdup(strchr(core->pmu, '_') + 1);

	hyphenate(name);
	/* Without the revision, the formulas of an N2 cannot be chosen. */
	return text_equal(name, "neoverse-n2") ? 0 : midr_of_name(name);
}

const struct known_core *core_find(const struct core_identity *core)
{
	uint32_t midr = core_midr(core);

	for (size_t i = 0; i < n_known_cores; i++)
		if (known_cores[i].implementer == midr_implementer(midr) &&
		    known_cores[i].part == midr_part(midr))
			return &known_cores[i];
	return NULL;
}

char *core_name(const struct core_identity *core)
{
	uint32_t midr = core_midr(core);
	const struct known_core *known = core_find(core);

	if (known)
		return xstrdup(known->name);
	if (!midr)
		return xstrdup(core->generic ? "generic" : "unknown");
	return xasprintf("0x%02" PRIx32 "-0x%03" PRIx32, midr_implementer(midr), midr_part(midr));
}

enum core_driver core_driver(const struct core_identity *core)
{
	if (core->generic)
		return DRIVER_GENERIC;
	if (core->pmu && text_after(core->pmu, "armv7"))
		return DRIVER_ARMV7;
	if (core->pmu && text_after(core->pmu, "apple"))
		return DRIVER_APPLE;
	if (core->pmu && text_after(core->pmu, "armv"))
		return DRIVER_ARMV8;
	if (midr_implementer(core->midr) == IMPLEMENTER_APPLE)
		return DRIVER_APPLE;
	if (midr_implementer(core->midr) == IMPLEMENTER_ARM && midr_part(core->midr) >> 8 == 0xc)
		return DRIVER_ARMV7;
	return DRIVER_ARMV8;
}

int core_check_code(const struct core_identity *core, const struct event *event, struct error *error)
{
	enum core_driver driver = core_driver(core);
	int bits = driver == DRIVER_ARMV8 ? 16 : 8;

	if (event->pmu || event->generic || driver == DRIVER_GENERIC)
		return 0;
	if (core_midr(core) && event->terms && strstr(event->terms, "umask="))
		return error_set(error, -ERANGE,
				 "has a umask, so it is an x86 event; use a code of this core");
	if (event->code >> bits == 0)
		return 0;
	return error_set(error, -ERANGE,
			 "the code 0x%" PRIx64
			 " is too wide for the %s PMU, which takes %d bits; use a code of this core",
			 event->code,
			 driver == DRIVER_ARMV8   ? "ARMv8"
			 : driver == DRIVER_ARMV7 ? "ARMv7"
						  : "Apple",
			 bits);
}

unsigned core_usual_counters(const struct core_identity *core)
{
	CLEANUP(freep) char *name = core_name(core);

	if (core_driver(core) == DRIVER_APPLE)
		return 10;
	if (text_equal(name, "a64fx"))
		return 9;
	if (text_equal(name, "cortex-a5"))
		return 3;
	return text_equal(name, "cortex-a7") || text_equal(name, "cortex-a8") ? 5 : 7;
}

bool pmu_name_is_core(const char *name)
{
	static const char *const globs[] = { "cpu",      "core",        "default_core", "cpu_core",
					     "cpu_atom", "armv[6-9]_*", "apple_*_pmu" };

	for (size_t i = 0; i < ARRAY_SIZE(globs); i++)
		if (!name || fnmatch(globs[i], name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

uint32_t builtin_first_midr(const char *name)
{
	CLEANUP(table_freep) struct table *head = table_new();
	const struct builtin_file *file = builtin_find_file(name);

	if (file)
		table_read_builtin_matches(file->text, head);
	return head->n_matches ? match_first_midr(head->matches) : 0;
}
