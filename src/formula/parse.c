/* Text to tree, by recursive descent. The limits on depth and on terms bound the recursion. */
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/mem.h"
#include "formula/syntax.h"

struct parser {
	const char *text, *at;
	unsigned depth;
	struct tree *tree;
	struct error *error;
};

static const struct {
	const char *symbol; /* the first that fits is taken */
	int precedence;
	enum operation operation;
} operators[] = {
	{ "|", 1, OP_OR },          { "^", 2, OP_XOR },          { "&", 3, OP_AND },
	{ "<<", 5, OP_SHIFT_LEFT }, { ">>", 5, OP_SHIFT_RIGHT }, { "<", 4, OP_LESS },
	{ ">", 4, OP_GREATER },     { "+", 6, OP_ADD },          { "-", 6, OP_SUBTRACT },
	{ "*", 7, OP_MULTIPLY },    { "/", 7, OP_DIVIDE },       { "%", 7, OP_REMAINDER },
};

static const struct {
	const char *name;
	enum operation operation;
} functions[] = {
	{ "min", OP_MIN },
	{ "max", OP_MAX },
	{ "d_ratio", OP_RATIO_OR_ZERO },
	{ "has_event", OP_HAS_EVENT },
	{ "source_count", OP_SOURCE_COUNT },
	{ "strcmp_cpuid_str", OP_IS_CPU },
};

/* Each parse_*() returns the position of its node in the tree, or -errno. */
static int parse_conditional(struct parser *parser);

static bool is_name_char(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '.' || (unsigned char)c >= 0x80;
}

static bool continues_name(const char *text)
{
	return (is_name_char(text[0]) && !text_after(text, NO_BREAK_SPACE)) || (text[0] == '\\' && text[1]);
}

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at) || text_after(parser->at, NO_BREAK_SPACE))
		parser->at = text_after(parser->at, NO_BREAK_SPACE) ?: parser->at + 1;
	return *parser->at;
}

static bool take(struct parser *parser, char symbol)
{
	if (peek(parser) != symbol)
		return false;
	parser->at++;
	return true;
}

static bool starts_with_word(const char *text, const char *word)
{
	return strncasecmp(text, word, strlen(word)) == 0 && !continues_name(text + strlen(word));
}

static bool take_word(struct parser *parser, const char *word)
{
	peek(parser);
	if (!starts_with_word(parser->at, word))
		return false;
	parser->at += strlen(word);
	return true;
}

static int expected(struct parser *parser, const char *what)
{
	if (!peek(parser))
		return error_set(parser->error, -EINVAL, "the formula ends where it needs %s", what);
	return error_set(parser->error, -EINVAL, "character %td of the formula, at '%.16s', should be %s",
			 parser->at - parser->text + 1, parser->at, what);
}

static int add_node(struct parser *parser, struct node node)
{
	node.depth = parser->depth;
	*ARRAY_APPEND(parser->tree->nodes, parser->tree->count) = node;
	if (parser->tree->count > FORMULA_MAX_TERMS)
		return error_set(parser->error, -E2BIG, "the formula has more than %d terms; shorten it",
				 FORMULA_MAX_TERMS);
	return (int)parser->tree->count - 1;
}

static int add_binary(struct parser *parser, enum operation operation, int left, int right)
{
	if (left < 0 || right < 0)
		return MIN(left, right);
	return add_node(parser, (struct node){ operation, .operands = { (size_t)left, (size_t)right } });
}

static int too_deep(struct error *error)
{
	return error_set(error, -E2BIG, "the formula is nested more than %d deep; flatten it",
			 FORMULA_MAX_DEPTH);
}

static int parse_nested(struct parser *parser)
{
	if (parser->depth >= FORMULA_MAX_DEPTH)
		return too_deep(parser->error);
	parser->depth++;

	int node = parse_conditional(parser);

	parser->depth--;
	return node;
}

static int parse_up_to(struct parser *parser, char closer)
{
	int node = parse_nested(parser);

	if (node >= 0 && !take(parser, closer))
		return expected(parser, closer == ',' ? "an operator or ','" : "an operator or ')'");
	return node;
}

/* NULL if no name starts here. */
static char *take_name(struct parser *parser)
{
	struct buf name = { 0 };

	if (peek(parser) == '#' && continues_name(parser->at + 1))
		buf_add_char(&name, *parser->at++);
	while (continues_name(parser->at)) {
		parser->at += *parser->at == '\\';
		buf_add_char(&name, *parser->at++);
	}
	return name.data;
}

static int parse_arguments(struct parser *parser, enum operation operation)
{
	if (operation_arity(operation) == 2) {
		int left = parse_up_to(parser, ',');

		return left < 0 ? left : add_binary(parser, operation, left, parse_up_to(parser, ')'));
	}

	CLEANUP(freep) char *name = take_name(parser);

	if (!name)
		return expected(parser, "a name");
	if (!take(parser, ')'))
		return expected(parser, "')'");
	return add_node(parser, (struct node){ operation, .name = TAKE_PTR(name) });
}

static int parse_name_or_call(struct parser *parser)
{
	bool is_keyword = starts_with_word(parser->at, "if") || starts_with_word(parser->at, "else");
	CLEANUP(freep) char *name = is_keyword ? NULL : take_name(parser);

	if (!name)
		return expected(parser, "a number, a name or '('");
	if (!take(parser, '(')) {
		if (strcasecmp(name, FORMULA_DURATION) == 0)
			return add_node(parser, (struct node){ .operation = OP_DURATION });
		return add_node(parser, (struct node){ OP_NAME, .name = TAKE_PTR(name) });
	}

	size_t nearest = 0;

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (text_distance(name, functions[i].name) < text_distance(name, functions[nearest].name))
			nearest = i;
	if (strcasecmp(name, functions[nearest].name) != 0)
		return error_set(parser->error, -EINVAL, "unknown function '%.64s'; the nearest is '%s'",
				 name, functions[nearest].name);
	return parse_arguments(parser, functions[nearest].operation);
}

static int parse_operand(struct parser *parser)
{
	if (take(parser, '('))
		return parse_up_to(parser, ')');
	if (isdigit((unsigned char)*parser->at) || *parser->at == '.') {
		char *end;
		double number = strtod(parser->at, &end);

		/* Otherwise it is a name that starts with a digit. */
		if (!continues_name(end)) {
			if (!isfinite(number))
				return expected(parser, "a smaller number");
			parser->at = end;
			return add_node(parser, (struct node){ OP_NUMBER, .number = number });
		}
	}
	return parse_name_or_call(parser);
}

static int parse_signed(struct parser *parser)
{
	bool negative = false;

	while (peek(parser) == '-' || peek(parser) == '+')
		negative ^= *parser->at++ == '-';

	int node = parse_operand(parser);

	if (node < 0 || !negative)
		return node;
	return add_binary(parser, OP_MULTIPLY, node,
			  add_node(parser, (struct node){ OP_NUMBER, .number = -1 }));
}

static int parse_binary(struct parser *parser, int least_precedence)
{
	int left = parse_signed(parser);

	while (left >= 0) {
		size_t i = 0;

		peek(parser);
		while (i < ARRAY_SIZE(operators) && !text_after(parser->at, operators[i].symbol))
			i++;
		if (i == ARRAY_SIZE(operators) || operators[i].precedence < least_precedence)
			break;
		parser->at += strlen(operators[i].symbol);
		left = add_binary(parser, operators[i].operation, left,
				  parse_binary(parser, operators[i].precedence + 1));
	}
	return left;
}

static int parse_conditional(struct parser *parser)
{
	int chosen = parse_binary(parser, 0);

	if (chosen < 0 || !take_word(parser, "if"))
		return chosen;

	int condition = parse_binary(parser, 0);

	if (condition < 0)
		return condition;
	if (!take_word(parser, "else"))
		return expected(parser, "an operator or 'else'");

	int other = parse_nested(parser);

	if (other < 0)
		return other;
	return add_node(parser, (struct node){ OP_SELECT, .operands = { (size_t)condition, (size_t)chosen,
									(size_t)other } });
}

int tree_parse(const char *text, unsigned depth, struct tree *tree, struct error *error)
{
	struct parser parser = { .text = text, .at = text, .depth = depth, .tree = tree, .error = error };

	if (depth > FORMULA_MAX_DEPTH)
		return too_deep(error);

	int root = parse_conditional(&parser);

	if (root < 0)
		return root;
	return peek(&parser) ? expected(&parser, "an operator") : 0;
}

void tree_release(struct tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		free(tree->nodes[i].name);
	free(tree->nodes);
}

int formula_names(const char *text, struct strings *names, struct error *error)
{
	CLEANUP(tree_release) struct tree tree = { 0 };
	int r = tree_parse(text, 0, &tree, error);

	for (size_t i = 0; names && i < tree.count; i++)
		if (tree.nodes[i].operation == OP_NAME)
			strings_add(names, tree.nodes[i].name);
	return r;
}

void formula_add_name(struct buf *out, const char *name)
{
	if (isdigit((unsigned char)*name) || *name == '.' || strcasecmp(name, "if") == 0 ||
	    strcasecmp(name, "else") == 0)
		buf_add_char(out, '\\');
	for (; *name; name++) {
		if (!is_name_char(*name) || text_after(name, NO_BREAK_SPACE))
			buf_add_char(out, '\\');
		buf_add_char(out, *name);
	}
}

char *formula_rename(const char *text, const char *from, const char *to)
{
	struct parser parser = { .text = text, .at = text };
	struct buf out = { 0 };

	while (*parser.at) {
		const char *start = parser.at;

		if (!continues_name(start)) {
			buf_add_char(&out, *parser.at++);
			continue;
		}

		CLEANUP(freep) char *name = take_name(&parser);

		if (strcasecmp(name, from) == 0 && (start == text || start[-1] != '#'))
			formula_add_name(&out, to);
		else
			buf_add(&out, start, (size_t)(parser.at - start));
	}
	return buf_take(&out);
}
