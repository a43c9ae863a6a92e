/* Other files as runs. Their messages do not name the file; the caller does. */
#pragma once

#include "formats/counts/counts.h"
#include "run/run.h"
#include "table/scope.h"

/* Whether it is the output of `pmuctl stat --json`. */
bool is_stat_result(const json_t *root);
int run_take_stat(struct run *run, const json_t *result, struct error *error);

/* The counts must be bound to the scope's table. */
void run_take_counts(struct run *run, const struct counts *counts, struct scope *scope);

/* The file of an APerf run's PMU data in this folder, for the caller to free; or NULL. */
char *aperf_find_data(const char *folder);

/* `config` is the run's pmu_config.json, which old runs lack. */
int run_take_aperf(struct run *run, FILE *data, json_t *config, struct error *error);
