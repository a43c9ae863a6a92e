/* Stands in for exporter/opener.c: a simulated descriptor cannot be passed between processes. */
#include "exporter/opener.h"

int opener_start(struct host *host, const char *user, unsigned grants, const struct strings *files,
		 struct opener **opener, struct error *error)
{
	(void)user;
	(void)grants;
	(void)files;
	(void)error;
	host->open_event = NULL;
	*opener = NULL;
	return 0;
}

int opener_fd(const struct opener *opener)
{
	(void)opener;
	return -1;
}

void opener_stop(struct opener *opener)
{
	(void)opener;
}
