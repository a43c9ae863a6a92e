#include "symbols/symtab.h"

#include <ctype.h>
#include <errno.h>

#include "base/mem.h"
#include "base/text.h"

#define LARGEST_KERNEL_SYMBOL (1 << 20)

void symtab_release(struct symtab *symtab)
{
	for (size_t i = 0; i < symtab->n_symbols; i++)
		free(symtab->symbols[i].name);
	free(symtab->symbols);
	free(symtab->ranges);
	*symtab = (struct symtab){ 0 };
}

void symtab_add(struct symtab *symtab, uint64_t start, uint64_t size, const char *name, uint64_t rank)
{
	*ARRAY_APPEND(symtab->symbols, symtab->n_symbols) =
		(struct symbol){ start, MIN(size, UINT64_MAX - start), xstrdup(name), rank };
}

static uint64_t end_of(const struct symbol *symbol)
{
	return symbol->start + symbol->size;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	return strcmp(a->name, b->name);
}

void symtab_sort(struct symtab *symtab)
{
	if (symtab->n_symbols)
		qsort(symtab->symbols, symtab->n_symbols, sizeof(*symtab->symbols), compare_symbols);
}

void symtab_fill_sizes(struct symtab *symtab, uint64_t limit)
{
	uint64_t gap = 0;

	symtab_sort(symtab);
	for (size_t i = symtab->n_symbols; i-- > 1;) {
		struct symbol *symbol = &symtab->symbols[i - 1];

		if (symbol[1].start > symbol->start)
			gap = symbol[1].start - symbol->start;
		if (symbol->size == 0 && gap <= limit)
			symbol->size = gap;
	}
}

static void add_piece(struct symtab *symtab, uint64_t start, uint64_t end, struct symbol *symbol)
{
	if (start < end)
		*ARRAY_APPEND(symtab->ranges, symtab->n_ranges) = (struct symtab_range){ start, end, symbol };
}

/* The symbols that have started, with the highest rank on top. */
struct heap {
	struct symbol **items;
	size_t count;
};

static void heap_push(struct heap *heap, struct symbol *symbol)
{
	size_t i = heap->count++;

	for (; i > 0 && heap->items[(i - 1) / 2]->rank < symbol->rank; i = (i - 1) / 2)
		heap->items[i] = heap->items[(i - 1) / 2];
	heap->items[i] = symbol;
}

static void heap_pop(struct heap *heap)
{
	struct symbol *last = heap->items[--heap->count];
	size_t i = 0;

	for (size_t child = 1; child < heap->count; i = child, child = 2 * i + 1) {
		if (child + 1 < heap->count && heap->items[child + 1]->rank > heap->items[child]->rank)
			child++;
		if (heap->items[child]->rank <= last->rank)
			break;
		heap->items[i] = heap->items[child];
	}
	heap->items[i] = last;
}

void symtab_index(struct symtab *symtab)
{
	struct heap open = { xcalloc(symtab->n_symbols + 1, sizeof(void *)), 0 };
	uint64_t at = 0;

	symtab_sort(symtab);
	symtab->n_ranges = 0;
	for (size_t i = 0; i <= symtab->n_symbols; i++) {
		uint64_t next = i < symtab->n_symbols ? symtab->symbols[i].start : UINT64_MAX;

		while (open.count && at < next) {
			struct symbol *top = open.items[0];
			uint64_t end = MIN(end_of(top), next);

			add_piece(symtab, at, end, top);
			at = MAX(at, end);
			if (end_of(top) <= at)
				heap_pop(&open);
		}
		at = next;
		if (i < symtab->n_symbols)
			heap_push(&open, &symtab->symbols[i]);
	}
	free(open.items);
}

void symtab_index_by_start(struct symtab *symtab)
{
	symtab_sort(symtab);
	symtab->n_ranges = 0;
	for (size_t i = 0; i < symtab->n_symbols; i++) {
		struct symbol *symbol = &symtab->symbols[i];
		uint64_t next = i + 1 < symtab->n_symbols ? symbol[1].start : UINT64_MAX;

		add_piece(symtab, symbol->start, MIN(end_of(symbol), next), symbol);
	}
}

struct symbol *symtab_find(const struct symtab *symtab, uint64_t address)
{
	const struct symtab_range *range = symtab->ranges;

	if (!symtab->n_ranges)
		return NULL;

	/* Without a branch on the comparison, which samples make unpredictable. */
	for (size_t count = symtab->n_ranges; count > 1; count -= count / 2)
		range += range[count / 2].start <= address ? count / 2 : 0;
	return range->start <= address && address < range->end ? range->symbol : NULL;
}

bool parse_hex(const char *text, uint64_t *value)
{
	char *end;

	if (!isxdigit((unsigned char)*text))
		return false;
	errno = 0;

	uint64_t number = strtoull(text, &end, 16);

	if (*end || errno)
		return false;
	*value = number;
	return true;
}

char *take_word(char **line)
{
	char *word = *line + strspn(*line, " \t");

	*line = word + strcspn(word, " \t");
	if (**line)
		*(*line)++ = '\0';
	return word;
}

void symtab_add_jit_map(struct symtab *symtab, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		uint64_t start, size;

		if (!parse_hex(take_word(&line), &start) || !parse_hex(take_word(&line), &size))
			continue;
		line = text_trim(line);
		if (*line)
			symtab_add(symtab, start, size, line, symtab->n_symbols);
	}
}

void symtab_add_kallsyms(struct symtab *symtab, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		uint64_t start;

		if (!parse_hex(take_word(&line), &start) || start == 0)
			continue;

		const char *type = take_word(&line), *name = take_word(&line);

		/* Of two names for one address, _stext and the like are the less useful. */
		if (*type && *name && *name != '$')
			symtab_add(symtab, start, 0, name, *name != '_');
	}
	symtab_fill_sizes(symtab, LARGEST_KERNEL_SYMBOL);
}
