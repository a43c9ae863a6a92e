/*
 * The sampler on the simulated kernel, driven as the daemon drives it and seen only through its scrapes.
 * Boot a host with rig_boot(), change `rig.options` and the host, then call rig_start().
 */
#pragma once

#include "collect/series.h"
#include "sample/describe.h"
#include "scrape.h"
#include "sim/sim.h"

struct rig {
	struct host host;
	struct counting_options options; /* with slices of 1 s */
	struct cgroup_options cgroup_options;
	bool has_spe;
	struct collector_options all_options;
	struct collector *collector;
	struct sampler *sampler;   /* the collector's */
	struct scrape now, before; /* the last two scrapes */
	double seconds;            /* between them */
	int64_t scraped_ns;
	struct scrape highest;
	struct error error;
};

extern struct rig rig;

void rig_boot(const char *preset, int cpus);
void rig_boot_machine(const struct sim_machine *machine);

/* As --cgroups does. */
void rig_add_cgroups(const char *glob);

/* As --kubernetes does, on the node "node-1". */
void rig_use_kubernetes(void);

/* `config` is the text of a config file, or NULL. A failure's message is in rig.error. */
int rig_try_start(const char *config);
int rig_reload(const char *config);

/* Starts, runs until the gauges have a full window, and scrapes. */
void rig_start(const char *config);

/* Frees the sampler, and fails if it left a descriptor open or ever used a closed one. */
void rig_stop(void);

void rig_run(double seconds);

/* Fails if any counter is below what an earlier scrape gave. */
void rig_scrape(void);

/* A scrape, a run and a scrape. */
void rig_measure(double seconds);

#define rig_value(...) scrape_sum(&rig.now, __VA_ARGS__)
#define rig_count(...) scrape_count(&rig.now, __VA_ARGS__)
#define rig_increase(...) (rig_value(__VA_ARGS__) - scrape_sum(&rig.before, __VA_ARGS__))
#define rig_rate(...) (rig_increase(__VA_ARGS__) / rig.seconds)

/* A metric between the last two scrapes, from its numerator and denominator. */
double rig_metric(const char *metric);

/* The metrics of the default set, each with what it is by definition. */
struct true_metric {
	const char *name, *numerator, *denominator; /* as sim_truth() names them */
	double scale;
};

enum { N_TRUE_METRICS = 16 };
extern const struct true_metric true_metrics[N_TRUE_METRICS];

/* For a host whose work never changes: fails if a gauge is over 1% off. Returns how many are served. */
size_t rig_check_gauges(void);
