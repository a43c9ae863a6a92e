/* The input is read as a recording, as the text inside one, and as APerf's data. Then it is reported. */
#include <stdlib.h>
#include <zstd.h>

#include "base/file.h"
#include "base/mem.h"
#include "run/inputs.h"
#include "run/recording.h"
#include "run/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void report(struct run *run)
{
	if (run->n_rows > 0)
		json_decref(runs_report((struct run *[]){ run, run }, 2));
}

static void read_bytes(const void *data, size_t size, json_t *aperf_config)
{
	CLEANUP(fclosep) FILE *stream = fmemopen((void *)data, size, "r");
	CLEANUP(run_freep) struct run *run = run_new("run", &(struct run_choice){ 0 });

	if (stream && (aperf_config ? run_take_aperf(run, stream, aperf_config, NULL)
				    : recording_read(stream, run, NULL)) == 0)
		report(run);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *frame = xmalloc(ZSTD_compressBound(size));
	json_auto_t *config =
		json_pack("{s{ss ss} s{ss}}", "events", "Cycles", "cpu/event=1/", "Instructions",
			  "cpu/event=2/", "metrics", "ipc", "Instructions / Cycles");
	json_auto_t *result = json_loadb((const char *)data, size, 0, NULL);
	CLEANUP(run_freep) struct run *run = run_new("stat", &(struct run_choice){ 0 });

	read_bytes(data, size, NULL);
	read_bytes(frame, ZSTD_compress(frame, ZSTD_compressBound(size), data, size, 1), NULL);
	read_bytes(data, size, config);
	if (is_stat_result(result))
		run_take_stat(run, result, NULL);
	report(run);
	return 0;
}
