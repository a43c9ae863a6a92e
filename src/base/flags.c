#include "base/flags.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/cpulist.h"
#include "base/error.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/parse.h"

int usage_error(const struct usage *usage, const char *format, ...)
{
	struct error error;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error.message, sizeof(error.message), format, arguments);
	va_end(arguments);
	log_error("%s. See '%s --help'.", error.message, usage->command);
	return EXIT_USAGE;
}

static void print_help(const struct usage *usage)
{
	printf("Usage: %s %s\n\n%s\n\nFlags:\n", usage->command, usage->synopsis, usage->description);
	for (size_t i = 0; i < usage->n_flags; i++) {
		const struct flag *flag = &usage->flags[i];

		printf("  ");
		if (flag->letter)
			printf("-%c, ", flag->letter);
		printf("--%s", flag->name);
		if (flag->kind != FLAG_SWITCH)
			printf("=%s", flag->value_name);
		printf("\n        %s\n", flag->help);
	}
	printf("  -h, --help\n        Show this help.\n");
}

static const struct flag *find_name(const struct usage *usage, const char *name)
{
	for (size_t i = 0; name && i < usage->n_flags; i++)
		if (text_equal(usage->flags[i].name, name))
			return &usage->flags[i];
	return NULL;
}

static int unknown_flag(const struct usage *usage, const char *word, const char *name)
{
	const char *nearest = NULL;
	size_t least = strlen(name) / 3 + 2;

	for (size_t i = 0; i < usage->n_flags; i++) {
		size_t distance = text_distance(name, usage->flags[i].name);

		if (distance < least) {
			least = distance;
			nearest = usage->flags[i].name;
		}
	}
	if (nearest)
		return usage_error(usage, "unknown flag %s; the nearest is --%s", word, nearest);
	return usage_error(usage, "unknown flag %s", word);
}

static bool parse_choice(const char *choices, const char *value, int *position)
{
	for (int i = 0; *choices; i++) {
		size_t length = strcspn(choices, "|");

		if (length == strlen(value) && strncasecmp(choices, value, length) == 0) {
			*position = i;
			return true;
		}
		choices += length + (choices[length] != '\0');
	}
	return false;
}

static bool add_cpus(const char *text, struct cpulist *cpus)
{
	struct cpulist named = { 0 };

	if (strcasecmp(text, "all") == 0)
		memset(&named, 0xff, sizeof(named));
	else if (!cpulist_parse(text, &named) || cpulist_count(&named) == 0)
		return false;
	cpulist_unite(cpus, &named);
	return true;
}

/* Returns NULL, or what the value should have been. */
static const char *store(const struct flag *flag, const char *value)
{
	int position;

	switch (flag->kind) {
	case FLAG_SWITCH:
		if (!parse_choice("false|true", value, &position))
			return "no value, true or false";
		*(bool *)flag->target = position;
		break;
	case FLAG_TEXT:
		*(const char **)flag->target = value;
		break;
	case FLAG_LIST:
		strings_add(flag->target, value);
		break;
	case FLAG_CPUS:
		return add_cpus(value, flag->target) ? NULL : "all, or a list such as 0-3,8 or 0-6:2";
	case FLAG_NUMBER:
		return parse_count(value, flag->target) ? NULL : "a whole number";
	case FLAG_BYTES:
	case FLAG_KIB:
		return parse_size(value, flag->kind == FLAG_KIB ? 1024 : 1, flag->target)
			       ? NULL
			       : "a size such as 512K or 4M";
	case FLAG_DURATION:
	case FLAG_SECONDS:
		if (parse_duration(value, flag->target) ||
		    (flag->kind == FLAG_SECONDS && parse_seconds(value, flag->target)))
			break;
		return "a duration such as 500ms, 15s or 1m";
	case FLAG_SHARE:
		return parse_share(value, flag->target)
			       ? NULL
			       : "a percentage from 0.01% to 100%, such as 1%, or a fraction below 1";
	case FLAG_CHOICE:
		/* Python, syslog and logrus spell the level out. */
		value = strcasecmp(value, "warning") == 0 ? "warn" : value;
		return parse_choice(flag->value_name, value, flag->target) ? NULL : flag->value_name;
	}
	return NULL;
}

/* Takes the flag at argv[*at], and its value from the next word if need be. `given` has each flag's value so
 * far. */
static int take_flag(const struct usage *usage, int argc, char **argv, int *at, const char **given)
{
	const char *word = argv[*at], *value = NULL;
	const char *start = word + 1 + (word[1] == '-');
	CLEANUP(freep) char *name = xstrndup(start, strcspn(start, "="));
	const struct flag *flag = NULL;

	if (word[1] == '-') {
		flag = find_name(usage, name);
		value = start[strlen(name)] ? start + strlen(name) + 1 : NULL;
		if (!flag && !value) {
			flag = find_name(usage, text_after(name, "no-"));
			flag = flag && flag->kind == FLAG_SWITCH ? flag : NULL;
			value = "false";
		}
	} else {
		for (size_t i = 0; i < usage->n_flags; i++)
			if (usage->flags[i].letter == word[1])
				flag = &usage->flags[i];
		value = word[2] ? word + 2 + (word[2] == '=') : NULL;
	}
	if (!flag)
		return unknown_flag(usage, word, name);
	if (!value && flag->kind == FLAG_SWITCH)
		value = "true";
	if (!value && *at + 1 == argc)
		return usage_error(usage, "--%s needs a value: %s", flag->name, flag->value_name);
	if (!value)
		value = argv[++*at];

	const char **earlier = &given[flag - usage->flags];

	if (*earlier && !text_equal(*earlier, value) && flag->kind != FLAG_LIST && flag->kind != FLAG_CPUS)
		return usage_error(usage, "--%s is given twice, as '%s' and as '%s'; keep one", flag->name,
				   *earlier, value);
	*earlier = value;

	const char *wanted = store(flag, value);

	return wanted ? usage_error(usage, "--%s takes %s, not '%s'", flag->name, wanted, value)
		      : FLAGS_CONTINUE;
}

int flags_parse(const struct usage *usage, int argc, char **argv, struct operands *operands)
{
	CLEANUP(freep) const char **given = xcalloc(usage->n_flags + 1, sizeof(*given));

	*operands = (struct operands){ .items = argv + 1 };
	for (int i = 1; i < argc; i++) {
		if (text_equal(argv[i], "--")) {
			operands->command = argv + i + 1;
			break;
		}
		if (text_equal(argv[i], "--help") || text_equal(argv[i], "-h")) {
			print_help(usage);
			return EXIT_SUCCESS;
		}
		if (argv[i][0] != '-' || argv[i][1] == '\0') {
			operands->items[operands->count++] = argv[i];
			continue;
		}

		int status = take_flag(usage, argc, argv, &i, given);

		if (status != FLAGS_CONTINUE)
			return status;
	}
	operands->items[operands->count] = NULL;
	return FLAGS_CONTINUE;
}
