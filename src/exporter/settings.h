/* The daemon's command line. */
#pragma once

#include <sys/utsname.h>

#include "collect/collector.h"
#include "http/server.h"

/* `collector` points into it, so it must not move. */
struct settings {
	struct host host;
	struct http_options http;
	struct collector_options collector;
	struct strings config_paths;
	struct metric_choice choice;
	struct cpulist cpus;
	const char *user, *runtime_directory;
	struct utsname system;
};

/* Also sets up the log. Returns FLAGS_CONTINUE, or the status to exit with. */
int settings_parse(struct settings *settings, int argc, char **argv);
void settings_release(struct settings *settings);
