/* Every list is numbered 1 to N in its order, as Parca requires. */
#include <inttypes.h>

#include "base/mem.h"
#include "profile/pprof_file.h"
#include "profile/stacks.h"
#include "symbols/demangle.h"

/*
 * An address is written as its offset in its file. Those of the kernel and of JITs are left out: they would
 * tell readers of the file where a running system keeps its code.
 */
#define MAPPING_LIMIT (UINT64_C(1) << 48)

struct pprof_builder {
	Pprof__Profile profile;
	struct keymap strings, mappings, functions;
	struct symbolizer *symbolizer;
	const struct profile_facts *facts;
};

/* Appends a new message to a list of them, and gives its address. */
#define ADD_MESSAGE(parent, list, init)                                                                      \
	({                                                                                                   \
		__typeof__(*(parent)->list) message_ = xmalloc(sizeof(*message_));                           \
		init(message_);                                                                              \
		*ARRAY_APPEND((parent)->list, (parent)->n_##list) = message_;                                \
	})

static int64_t add_text(struct pprof_builder *builder, const char *text)
{
	Pprof__Profile *profile = &builder->profile;
	uint32_t number = text ? keymap_number(&builder->strings, keymap_hash(text, strlen(text)), 0) : 0;

	if (text && number == profile->n_strings) {
		struct buf printable = { 0 }; /* protobuf's strings are UTF-8 */

		text_add_printable(&printable, text);
		*ARRAY_APPEND(profile->strings, profile->n_strings) = buf_take(&printable);
	}
	return number;
}

/* Frees `text`. */
static int64_t take_text(struct pprof_builder *builder, char *text)
{
	int64_t number = add_text(builder, text);

	free(text);
	return number;
}

static uint64_t add_mapping(struct pprof_builder *builder, const char *path, struct module *file)
{
	int64_t name = add_text(builder, path);
	int64_t build_id = add_text(builder, file ? module_image(file)->build_id : NULL);
	uint64_t id = keymap_number(&builder->mappings, (uint64_t)name, (uint64_t)build_id) + 1;

	if (id > builder->profile.n_mappings) {
		Pprof__Mapping *mapping = ADD_MESSAGE(&builder->profile, mappings, pprof__mapping__init);

		mapping->id = id;
		mapping->limit = MAPPING_LIMIT;
		mapping->path = name;
		mapping->build_id = build_id;
		mapping->has_functions = true;
	}
	return id;
}

static void add_line(struct pprof_builder *builder, Pprof__Location *location, const char *name,
		     const struct source_frame *frame)
{
	Pprof__Line *line = ADD_MESSAGE(location, lines, pprof__line__init);
	int64_t file = add_text(builder, frame->file);

	line->number = frame->line;
	line->function_id =
		keymap_number(&builder->functions, keymap_hash(name, strlen(name)), (uint64_t)file) + 1;
	if (line->function_id > builder->profile.n_functions) {
		Pprof__Function *function = ADD_MESSAGE(&builder->profile, functions, pprof__function__init);
		char *plain = xstrdup(name);

		demangle(&plain);
		function->id = line->function_id;
		function->name = take_text(builder, plain);
		function->file = file;
	}
}

static void add_location(struct pprof_builder *builder, struct code code)
{
	Pprof__Location *location = ADD_MESSAGE(&builder->profile, locations, pprof__location__init);
	struct location named = symbolizer_name_code(builder->symbolizer, code);
	struct module *file = code.pid ? NULL : code.module;
	struct source_frame frames[MOST_SOURCE_FRAMES];
	size_t n_frames = 0;
	uint64_t address;

	location->id = builder->profile.n_locations;
	location->mapping_id = named.module ? add_mapping(builder, named.module, file) : 0;
	location->address = file ? code.offset : 0;
	/* Readers call code without a name by its file, and each has its own word for code without a file. */
	if (!named.name && named.module && *named.module != '[')
		return;
	named.name = named.name ?: named.module ?: "[unknown]";
	if (file && !builder->facts->without_lines &&
	    elf_image_address(module_image(file), code.offset, &address))
		n_frames = module_source_frames(file, address, frames);
	if (!n_frames)
		frames[n_frames++] = (struct source_frame){ 0 };
	for (size_t i = 0; i < n_frames; i++)
		add_line(builder, location, frames[i].inlined ?: named.name, &frames[i]);
}

static void add_sample(struct pprof_builder *builder, const struct stack_totals *totals,
		       const struct stack_total *stack)
{
	Pprof__Sample *sample = ADD_MESSAGE(&builder->profile, samples, pprof__sample__init);
	const struct sample_owner *owner = &totals->owners.items[stack->owner];
	const char *labels[PROFILE_LABELS] = { stack->process,         owner->cgroup,
					       owner->names.namespace, owner->names.pod,
					       owner->names.container, owner->names.workload };

	for (size_t i = 0; i < stack->depth; i++)
		*ARRAY_APPEND(sample->location_ids, sample->n_location_ids) =
			totals->frames[stack->first_frame + i];
	for (size_t i = 0; i < totals->events->count; i++) {
		*ARRAY_APPEND(sample->values, sample->n_values) = stack->samples[i];
		*ARRAY_APPEND(sample->values, sample->n_values) = stack->counts[i];
	}
	for (size_t i = 0; i < PROFILE_LABELS; i++)
		if (labels[i] && *labels[i]) {
			Pprof__Label *label = ADD_MESSAGE(sample, labels, pprof__label__init);

			label->key = add_text(builder, profile_label_names[i]);
			label->text = add_text(builder, labels[i]);
		}
}

static void add_types(struct pprof_builder *builder, const struct profile_events *events)
{
	for (const struct sampled_event *event = events->events; event < events->events + events->count;
	     event++) {
		Pprof__Type *samples = ADD_MESSAGE(&builder->profile, types, pprof__type__init);
		Pprof__Type *counts = ADD_MESSAGE(&builder->profile, types, pprof__type__init);
		char *name = profile_type_name(event->name);

		samples->name = take_text(builder, events->count > 1 ? xasprintf("%s_" TYPE_SAMPLES, name)
								     : xstrdup(TYPE_SAMPLES));
		samples->unit = add_text(builder, "count");
		counts->name = take_text(builder, name);
		counts->unit =
			add_text(builder, text_equal(event->unit, CPU_TIME_UNIT) ? "nanoseconds" : "count");
	}
}

/* The period is the mean: the kernel changes it to keep the frequency. */
static void set_main_type(Pprof__Profile *profile, const struct stack_totals *totals)
{
	size_t main = totals->events->main;
	int64_t n_samples = 0, count = 0;

	for (size_t i = 0; i < totals->n_stacks; i++) {
		n_samples += totals->stacks[i].samples[main];
		count += totals->stacks[i].counts[main];
	}
	profile->period = n_samples ? count / n_samples : 1;
	profile->period_type =
		memcpy(xmalloc(sizeof(Pprof__Type)), profile->types[2 * main + 1], sizeof(Pprof__Type));
	profile->default_type = profile->period_type->name;
}

static void add_comment(struct pprof_builder *builder, char *text)
{
	int64_t number = take_text(builder, text);

	*ARRAY_APPEND(builder->profile.comments, builder->profile.n_comments) = number;
}

static void add_comments(struct pprof_builder *builder, const struct stack_totals *totals)
{
	const struct strings *metrics = &totals->events->metrics, *notes = &builder->facts->notes;

	add_comment(builder, xstrdup(COMMENT_VERSION));
	add_comment(builder, xasprintf(COMMENT_LOST "%" PRIu64, builder->facts->n_lost));
	add_comment(builder, xasprintf(COMMENT_CUT "%" PRIu64, totals->n_cut));
	for (size_t i = 0; i < metrics->count; i++)
		add_comment(builder, xasprintf(COMMENT_METRIC "%s", metrics->items[i]));
	for (size_t i = 0; i < totals->events->rankings.count; i++)
		add_comment(builder, xasprintf(COMMENT_RANKED_BY "%s", totals->events->rankings.items[i]));
	if (builder->facts->without_lines)
		add_comment(builder, xstrdup(COMMENT_NO_LINES));
	if (builder->facts->is_whole_command)
		add_comment(builder, xstrdup(COMMENT_WHOLE_COMMAND));
	for (size_t i = 0; i < notes->count; i++)
		add_comment(builder, xasprintf(COMMENT_NOTE "%s", notes->items[i]));
}

/* pprof takes the first mapping for the program. */
static void add_program(struct pprof_builder *builder, const struct stack_totals *totals)
{
	for (const struct code *code = totals->codes; code < totals->codes + totals->n_codes; code++)
		if (code->module && !code->pid && *code->module->path == '/' &&
		    !strstr(code->module->path, ".so")) {
			add_mapping(builder, code->module->path, code->module);
			return;
		}
}

void stack_totals_write(struct stack_totals *totals, const struct profile_facts *facts, FILE *stream)
{
	struct pprof_builder builder = { PPROF__PROFILE__INIT,
					 .symbolizer = sample_stream_symbolizer(totals->stream),
					 .facts = facts };

	builder.profile.time_nanos = facts->start_unix_ns;
	builder.profile.duration_nanos = facts->duration_ns;
	add_text(&builder, "");
	add_types(&builder, totals->events);
	set_main_type(&builder.profile, totals);
	add_comments(&builder, totals);
	add_program(&builder, totals);
	for (size_t i = 0; i < totals->n_codes; i++)
		add_location(&builder, totals->codes[i]);
	sample_owners_complete(&totals->owners);
	for (size_t i = 0; i < totals->n_stacks; i++)
		add_sample(&builder, totals, &totals->stacks[i]);
	pprof_write(&builder.profile, stream);
	pprof_free(memcpy(xmalloc(sizeof(builder.profile)), &builder.profile, sizeof(builder.profile)));
	keymap_release(&builder.strings);
	keymap_release(&builder.mappings);
	keymap_release(&builder.functions);
}
