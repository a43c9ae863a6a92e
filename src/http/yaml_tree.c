#include "http/yaml_tree.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/mem.h"

enum {
	MAX_DEPTH = 16,
	MAX_ITEMS = 10000, /* aliases can make a small file large */
};

static void parser_start(yaml_parser_t *parser, const struct buf *text)
{
	if (!yaml_parser_initialize(parser))
		out_of_memory();
	yaml_parser_set_input_string(parser, (const unsigned char *)buf_text(text), text->length);
}

static int syntax_error(const struct yaml_tree *tree, const yaml_parser_t *parser, const struct buf *text)
{
	size_t line = 1;

	if (parser->error == YAML_MEMORY_ERROR)
		out_of_memory();
	if (parser->error == YAML_READER_ERROR) {
		for (size_t i = 0; i < MIN(parser->problem_offset, text->length); i++)
			line += text->data[i] == '\n';
		return error_set(tree->error, -EINVAL, "%s:%zu: not valid YAML: %s. Remove that character.",
				 tree->path, line, parser->problem);
	}
	return error_set(
		tree->error, -EINVAL,
		"%s:%zu: not valid YAML: %s. Check the quotes and the indentation, which takes spaces.",
		tree->path, parser->problem_mark.line + 1, parser->problem);
}

/* libyaml's time grows with the square of the depth and of the anchors, and it loads only one document. */
static int check_shape(const struct yaml_tree *tree, const struct buf *text)
{
	CLEANUP(yaml_parser_delete) yaml_parser_t parser;
	int depth = 0, documents = 0;

	parser_start(&parser, text);
	for (size_t n_events = 0;; n_events++) {
		CLEANUP(yaml_event_delete) yaml_event_t event = { 0 };

		if (!yaml_parser_parse(&parser, &event))
			return syntax_error(tree, &parser, text);
		if (event.type == YAML_STREAM_END_EVENT)
			return 0;

		bool opens =
			event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT;
		bool has_text = event.type == YAML_SCALAR_EVENT && event.data.scalar.length > 0;

		documents += event.type == YAML_DOCUMENT_START_EVENT;
		depth += opens -
			 (event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT);
		if (depth > MAX_DEPTH || n_events > MAX_ITEMS)
			return error_set(
				tree->error, -EINVAL,
				"%s:%zu: more than %d levels or %d items. Check that it is the right file.",
				tree->path, event.start_mark.line + 1, MAX_DEPTH, MAX_ITEMS);
		if (documents > 1 && (opens || has_text))
			return error_set(tree->error, -EINVAL,
					 "%s:%zu: a second YAML document would be ignored. Remove the '---' "
					 "before it.",
					 tree->path, event.start_mark.line + 1);
	}
}

int yaml_tree_load(struct yaml_tree *tree, const struct buf *text, struct yaml_item *root)
{
	CLEANUP(yaml_parser_delete) yaml_parser_t parser;
	int r = check_shape(tree, text);

	parser_start(&parser, text);
	if (r < 0)
		return r;
	if (!yaml_parser_load(&parser, &tree->document))
		return syntax_error(tree, &parser, text);
	*root = (struct yaml_item){ tree, "the file", yaml_document_get_root_node(&tree->document), 1 };
	return 0;
}

void yaml_tree_release(struct yaml_tree *tree)
{
	yaml_document_delete(&tree->document);
}

void yaml_item_explain(const struct yaml_item *item, const char *format, ...)
{
	struct error cause;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause.message, sizeof(cause.message), format, arguments);
	va_end(arguments);
	error_format(item->tree->error, "%s:%zu: %.100s: %s", item->tree->path, item->line, item->key,
		     cause.message);
}

static bool is_one_of(const char *text, const char *const *words)
{
	while (*words && strcasecmp(text, *words) != 0)
		words++;
	return *words;
}

bool yaml_item_is_null(const struct yaml_item *item)
{
	const yaml_node_t *node = item->node;

	return !node ||
	       (node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
		is_one_of((const char *)node->data.scalar.value,
			  (const char *const[]){ "", "~", "null", NULL }));
}

static const char *scalar_text(const yaml_node_t *node)
{
	if (node->type != YAML_SCALAR_NODE)
		return NULL;

	const char *text = (const char *)node->data.scalar.value;

	return strlen(text) == node->data.scalar.length ? text : NULL;
}

int yaml_item_text(const struct yaml_item *item, const char **text)
{
	const char *found = yaml_item_is_null(item) ? "" : scalar_text(item->node);

	if (!found)
		return yaml_item_fail(item, "must be one piece of text. Write 'key: value'.");
	*text = found;
	return 0;
}

int yaml_item_bool(const struct yaml_item *item, bool *value)
{
	const char *text;
	int r = yaml_item_text(item, &text);

	if (r < 0 || !*text)
		return r;
	if (is_one_of(text, (const char *const[]){ "true", "yes", "y", "on", NULL }))
		*value = true;
	else if (is_one_of(text, (const char *const[]){ "false", "no", "n", "off", NULL }))
		*value = false;
	else
		return yaml_item_fail(item, "'%.100s' is not a boolean. Write true or false.", text);
	return 0;
}

static int visit_node(struct yaml_item *item, int index, yaml_visitor *visit, void *target)
{
	item->node = yaml_document_get_node(&item->tree->document, index);
	if (++item->tree->n_visited > MAX_ITEMS)
		return yaml_item_fail(item, "aliases make more than %d items. Write the values out.",
				      MAX_ITEMS);
	return visit(item, target);
}

int yaml_item_each_key(const struct yaml_item *item, yaml_visitor *visit, void *target)
{
	CLEANUP(strings_release) struct strings seen = { 0 };
	int r = 0;

	if (yaml_item_is_null(item))
		return 0;
	if (item->node->type != YAML_MAPPING_NODE)
		return yaml_item_fail(item, "must be a mapping. Write lines of 'key: value'.");
	for (const yaml_node_pair_t *pair = item->node->data.mapping.pairs.start;
	     r == 0 && pair < item->node->data.mapping.pairs.top; pair++) {
		const yaml_node_t *key = yaml_document_get_node(&item->tree->document, pair->key);
		struct yaml_item child = { item->tree, scalar_text(key), NULL, key->start_mark.line + 1 };

		if (!child.key)
			return yaml_item_fail(item,
					      "has a key that is not text. Write lines of 'key: value'.");
		if (text_equal(child.key, "<<"))
			return yaml_item_fail(&child, "merging is not supported. Write the keys out.");
		if (strings_contain(&seen, child.key))
			return yaml_item_fail(&child, "is given twice. Remove one.");
		strings_add(&seen, child.key);
		r = visit_node(&child, pair->value, visit, target);
	}
	return r;
}

int yaml_item_each_element(const struct yaml_item *item, yaml_visitor *visit, void *target)
{
	int r = 0;

	if (yaml_item_is_null(item))
		return 0;
	if (item->node->type != YAML_SEQUENCE_NODE)
		return yaml_item_fail(item, "must be a list. Write [a, b].");
	for (const yaml_node_item_t *index = item->node->data.sequence.items.start;
	     r == 0 && index < item->node->data.sequence.items.top; index++) {
		struct yaml_item child = *item;

		child.line = yaml_document_get_node(&item->tree->document, *index)->start_mark.line + 1;
		r = visit_node(&child, *index, visit, target);
	}
	return r;
}
