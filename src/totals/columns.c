#include "totals/columns.h"

#include <math.h>

#include "base/keymap.h"
#include "base/mem.h"
#include "base/random.h"

/* A count that stands for the event's encoding. */
static double event_meaning(const struct domain *domain, size_t event)
{
	uint64_t hash = keymap_hash((const char *)&domain->attrs[event], sizeof(domain->attrs[event]));

	return 1e9 * (1 + random_fraction(&hash));
}

static double metric_meaning(const struct domain *domain, const struct selected_metric *metric,
			     double *counts)
{
	double value = 0, weight = 0;

	for (size_t i = 0; i < metric->n_events; i++)
		counts[metric->events[i]] = event_meaning(domain, metric->events[i]);
	formula_eval(metric->value, counts, M_PI, &value);
	formula_eval(metric->weight, counts, M_PI, &weight);
	return (value + M_E) * weight;
}

static size_t number_name(struct keymap *numbers, const char *name)
{
	return keymap_number(numbers, keymap_hash(name, strlen(name)), 0);
}

/* `items` has `count` names and meanings, and room for the old columns after them. */
static void arrange(struct columns *columns, struct column *items, size_t count)
{
	CLEANUP(keymap_release) struct keymap numbers = { 0 };
	struct column *old = columns->items;
	size_t n_all = count;

	for (size_t i = 0; i < columns->count; i++)
		number_name(&numbers, old[i].name);
	for (struct column *column = items; column < items + count; column++) {
		column->old_index = number_name(&numbers, column->name);
		column->is_same = column->old_index < columns->n_current &&
				  old[column->old_index].meaning == column->meaning;
		if (column->old_index < columns->count)
			free(TAKE_PTR(old[column->old_index].name));
	}
	for (size_t i = 0; i < columns->count; i++)
		if (old[i].name)
			items[n_all++] = (struct column){ .name = old[i].name, .old_index = i };
	free(old);
	*columns = (struct columns){ items, n_all, count, columns->count };
}

void columns_take_events(struct columns *columns, const struct domain *domain, const size_t *chosen,
			 size_t count)
{
	struct column *items = xcalloc(count + columns->count, sizeof(*items));

	for (size_t i = 0; i < count; i++) {
		size_t event = chosen ? chosen[i] : i;

		items[i].name = xstrdup(domain->selection->events[event]->name);
		items[i].meaning = event_meaning(domain, event);
	}
	arrange(columns, items, count);
}

void columns_take_metrics(struct columns *columns, const struct domain *domain, size_t count)
{
	struct column *items = xcalloc(count + columns->count, sizeof(*items));
	CLEANUP(freep) double *counts = xcalloc(domain->selection->n_events, sizeof(*counts));

	for (size_t i = 0; i < count; i++) {
		items[i].name = xstrdup(domain->selection->metrics[i].metric->name);
		items[i].meaning = metric_meaning(domain, &domain->selection->metrics[i], counts);
	}
	arrange(columns, items, count);
}

void *columns_move(const struct columns *columns, void *array, size_t size)
{
	char *moved = xcalloc(columns->count, size);

	for (size_t i = 0; array && i < columns->count; i++)
		if (columns->items[i].old_index < columns->n_old)
			memcpy(moved + i * size, (char *)array + columns->items[i].old_index * size, size);
	free(array);
	return moved;
}

void columns_release(struct columns *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		free(columns->items[i].name);
	free(columns->items);
}
