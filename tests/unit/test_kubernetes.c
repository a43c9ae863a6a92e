/* --kubernetes, and what ended cgroups leave behind, on the simulated kernel. */
#include "unit.h"

#include <limits.h>

#include "base/mem.h"
#include "cgroup/pods.h"
#include "rig.h"
#include "sim/cgroups.h"

#define HZ 2.5e9
#define CYCLES "pmu_cgroup_events_total event=cpu_cycles"

#define ID(digit) digit "123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "1544eb37-e4f7-49eb-8cc4-3d01c41be77b"
#define STATIC_UID "9f2c1d0e8b7a69584736251403f2e1d0"
#define POD "/kubepods/burstable/pod" UID
#define POD_SLICE "kubepods-burstable-pod1544eb37_e4f7_49eb_8cc4_3d01c41be77b.slice"
#define SLICES "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE
#define WEB "web-7d4b9c8f6d-x7k9p"
#define LOG(pod, container, digit) pod "_shop_" container "-" ID(digit) ".log"

static void boot(void)
{
	rig_boot("v2", 2);
	rig_use_kubernetes();
	sim_write_file("var/log/containers/.keep", "%s", "");
	SET_CGROUPS(1, { .path = "/kubepods" });
}

static void test_a_workload_is_its_pod_without_generated_suffixes(void **state)
{
	static const struct {
		const char *pod, *node, *workload;
	} cases[] = {
		{ WEB, NULL, "web" },
		{ "api-2-5d8f7c9b4-2xw4z", NULL, "api-2" },
		{ "coredns-76f75df574-zl8wq", NULL, "coredns" },
		{ "kube-proxy-b6fjt", NULL, "kube-proxy" },
		{ "kafka-12", NULL, "kafka" },
		{ "db-pgsql-0", NULL, "db-pgsql" },
		{ "report-29012345-q2w8v", NULL, "report" },
		{ "train-3-q2w8v", NULL, "train" },
		{ "report-29012345-3-q2w8v", NULL, "report" },
		{ "backup-sqlsrv-x7k9p", NULL, "backup-sqlsrv" },
		{ "an-indexed-cron-job-whose-name-has-fifty-letters-x-2934-3-q2w8v", NULL,
		  "an-indexed-cron-job-whose-name-has-fifty-letters-x" },
		{ "my-nginx", NULL, "my-nginx" },
		{ "b6fjt", NULL, "b6fjt" },
		{ "a-very-long-name-of-a-deployment-that-fills-the-limit-7d4bx7k9p", NULL,
		  "a-very-long-name-of-a-deployment-that-fills-the-limit" },
		{ "etcd-ip-10-0-1-5", "IP-10-0-1-5", "etcd" },
		{ "etcd-node-1", "elsewhere", "etcd-node-1" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(freep) char *workload = workload_of(cases[i].pod, cases[i].node);

		assert_string_equal(workload, cases[i].workload);
	}
}

static void test_only_a_containers_link_gives_names(void **state)
{
	CLEANUP(strings_release) struct strings files = { 0 };
	CLEANUP(container_logs_release) struct container_logs logs = { 0 };

	(void)state;
	strings_split(&files,
		      "notes.txt a_b_c.log a_b-" ID("1") ".log a_b_c-2123456789.log _b_c-" ID(
			      "3") ".log "
				   "a_b_c-" ID("4") ".log.gz " LOG("web.v2-0", "side-car", "5"),
		      " ");
	strings_addf(&files, "%0230d_shop_app-%.11s.log", 0, ID("6"));
	assert_int_equal(strlen(files.items[files.count - 1]), NAME_MAX);
	container_logs_parse(&logs, &files);
	assert_int_equal(logs.count, 2);
	assert_string_equal(container_logs_find(&logs, ID("5"))->pod, "web.v2-0");
	assert_string_equal(container_logs_find(&logs, ID("5"))->container, "side-car");
	assert_string_equal(container_logs_find(&logs, ID("6"))->container, "app");
	assert_null(container_logs_find(&logs, ID("2")));
}

static void test_every_driver_and_runtime_gives_the_same_names(void **state)
{
	static const struct {
		const char *path, *pause, *pod;
	} cases[] = {
		{ POD "/" ID("a"), POD "/" ID("f"), WEB },
		{ POD "/crio-" ID("a"), POD "/crio-conmon-" ID("a"), WEB },
		{ SLICES "/cri-containerd-" ID("a") ".scope", SLICES "/cri-containerd-" ID("f") ".scope",
		  WEB },
		{ SLICES "/crio-" ID("a") ".scope/container", SLICES "/crio-conmon-" ID("a") ".scope", WEB },
		{ "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID("a"),
		  "/machine.slice/libpod-payload-" ID("a"), WEB },
		{ "/kubepods/pod" STATIC_UID "/" ID("a"), "/kubepods/pod" STATIC_UID "/" ID("f"),
		  "web-node-1" },
		{ "/kubepods.slice/kubepods-pod" STATIC_UID ".slice/crio-" ID("a") ".scope",
		  "/system.slice/docker-" ID("a") ".scope", "web-node-1" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(freep) char *log = xasprintf(LOG("%s", "app", "a"), cases[i].pod);

		boot();
		rig.cgroup_options.max = 1;
		rig.cgroup_options.has_metrics = true;
		SET_CGROUPS(0.1, { .path = cases[i].pause }, { cases[i].path, "0", 0.5, .log = log });
		rig_start(NULL);
		rig_measure(10);
		assert_int_equal(rig_count("pmu_cgroup_* namespace=shop pod=%s container=app workload=web",
					   cases[i].pod),
				 rig_count("pmu_cgroup_*") - rig_count("pmu_cgroup_* cgroup=ended") - 1);
		assert_near(rig_rate(CYCLES " workload=web") / HZ, 0.5, 0.01);
		assert_near(rig_value("pmu_cgroups state=over_limit"), 0, 0);
		rig_stop();
	}
}

static void test_a_late_name_gets_all_counts_in_one_series(void **state)
{
	(void)state;
	boot();
	rig_start(NULL);
	SET_CGROUPS(0.1, { POD "/" ID("a"), "0", 0.5, .log = NULL });
	rig_measure(100);
	assert_int_equal(rig_count(CYCLES), 1);
	assert_near(rig_value("pmu_cgroups state=unnamed"), 1, 0);
	SET_CGROUPS(0.1, { POD "/" ID("a"), .log = LOG(WEB, "app", "a") });
	rig_measure(5);
	assert_near(rig_value(CYCLES " pod=" WEB), 0, 0);
	rig_measure(5);
	assert_near(rig_value(CYCLES " pod=" WEB) / HZ, 50, 0.1);

	SET_CGROUPS(0.1, { .path = POD "/" ID("a") });
	rig_measure(5);
	assert_near(rig_value(CYCLES " pod=" WEB) / HZ, 50, 0.1);
	assert_near(rig_value(CYCLES " cgroup=ended"), 0, 0);
	rig_stop();
}

static void test_a_restarted_container_is_a_new_series_beside_its_old_link(void **state)
{
	(void)state;
	boot();
	SET_CGROUPS(0.1, { POD "/" ID("a"), "0", 0.5, .log = LOG(WEB, "app", "a") });
	rig_start(NULL);
	SET_CGROUPS(0.1, { POD, .log = LOG(WEB, "app", "a") },
		    { POD "/" ID("b"), "0", 0.2, .log = LOG(WEB, "app", "b") });
	rig_measure(5);
	rig_measure(5);
	assert_int_equal(rig_count(CYCLES " container=app"), 1);
	assert_near(rig_value(CYCLES " cgroup=" POD "/" ID("b")) / HZ, 2, 0.05);
	rig_stop();
}

/* Such as a sandbox of gVisor or Kata, which does the work of all its containers. */
static void test_busy_work_without_a_link_is_served_by_its_path_in_the_end(void **state)
{
	(void)state;
	boot();
	SET_CGROUPS(1, { POD "/" ID("a"), "0", 1, .log = NULL },
		    { POD "/" ID("f"), "1", 0.001, .log = NULL });
	rig_start(NULL);
	rig_measure(500);
	assert_int_equal(rig_count("pmu_cgroup_info"), 0);
	rig_measure(100);
	assert_int_equal(rig_count("pmu_cgroup_info"), 1);
	assert_near(rig_value(CYCLES " cgroup=" POD "/" ID("a")) / HZ, 630, 1);
	rig_stop();
}

static void test_a_missing_folder_of_links_is_reported_until_it_comes(void **state)
{
	(void)state;
	rig_boot("v2", 2);
	rig_use_kubernetes();
	SET_CGROUPS(1, { POD "/" ID("a"), "0", 1, .log = NULL });
	rig_start(NULL);
	assert_int_equal(rig_count("pmu_unavailable what=kubernetes"), 1);
	SET_CGROUPS(1, { POD "/" ID("a"), "0", 1, .log = LOG(WEB, "app", "a") });
	rig_measure(1);
	assert_int_equal(rig_count("pmu_unavailable what=kubernetes"), 0);
	rig_scrape();
	assert_near(rig_value(CYCLES " pod=" WEB) / HZ, 31, 0.5);
	rig_stop();
}

static void test_a_container_over_the_limit_counts_once(void **state)
{
	const struct sim_cgroup first = { POD "/" ID("a"), .log = LOG(WEB, "app", "a") };
	const struct sim_cgroup second = { POD "/" ID("b"), "0", 1, .log = LOG(WEB, "proxy", "b") };

	(void)state;
	boot();
	rig.cgroup_options.max = 1;
	SET_CGROUPS(1, first);
	rig_start(NULL);
	SET_CGROUPS(1, first, { second.path, "0", 1, .log = NULL });
	rig_run(10);
	SET_CGROUPS(1, first, second);
	rig_measure(10);
	assert_near(rig_value(CYCLES " cgroup=other") / HZ, 20, 0.3);
	rig_run(10);
	SET_CGROUPS(1, second);
	rig_measure(10);
	assert_int_equal(rig_count(CYCLES " cgroup=other"), 0);
	assert_near(rig_value(CYCLES " cgroup=ended") / HZ, 10, 0.3);
	assert_near(rig_value(CYCLES " container=proxy") / HZ, 10, 0.3);
	rig_stop();
}

/* rate() sees only growth, so neither the job's series nor its namespace's heir may start above 0. */
static void test_a_short_job_is_all_growth(void **state)
{
	(void)state;
	for (int n_scrapes = 0; n_scrapes < 2; n_scrapes++) {
		boot();
		SET_CGROUPS(0.1, { .path = POD });
		rig_start(NULL);
		SET_CGROUPS(0.1, { POD "/" ID("b"), "1", 0.4, .log = LOG("job-b6fjt", "main", "b") });
		rig_run(5);
		if (n_scrapes) {
			rig_scrape();
			assert_near(rig_value(CYCLES " container=main"), 0, 0);
			assert_near(rig_value(CYCLES " cgroup=ended namespace=shop"), 0, 0);
		}
		rig_run(5);
		SET_CGROUPS(0.1, { .path = POD });
		rig_run(5);
		rig_scrape();
		if (!n_scrapes)
			assert_near(rig_value(CYCLES " cgroup=ended namespace=shop"), 0, 0);
		rig_measure(5);
		assert_near(rig_value(CYCLES " cgroup=ended namespace=shop") / HZ, 0.4 * 10, 0.05);
		rig_stop();
	}
}

static void test_what_no_scrape_showed_goes_to_ended(void **state)
{
	const struct sim_profile work = sim_typical_profile();

	(void)state;
	boot();
	rig_add_cgroups("/*.service");
	rig.cgroup_options.has_metrics = true;
	SET_CGROUPS(0.1, { "/a.service", "0", 0.5, .log = NULL },
		    { POD "/" ID("a"), "1", 0.2, .log = LOG(WEB, "app", "a") });
	rig_start(NULL);
	assert_int_equal(rig_count(CYCLES " cgroup=ended"), 2);
	assert_near(rig_value(CYCLES " cgroup=ended"), 0, 0);

	rig_run(10);
	SET_CGROUPS(0.1, { POD "/" ID("b"), "1", 0.4, .log = LOG("job-b6fjt", "main", "b") });
	rig_run(10);
	SET_CGROUPS(0.1, { .path = POD });
	rig_measure(5);

	double seconds = 0.5 * 10 + 0.2 * 10 + 0.4 * 10;

	assert_int_equal(rig_count("pmu_cgroup_info"), 0);
	assert_near(rig_value(CYCLES " cgroup=ended namespace=shop") / HZ, 0.2 * 10 + 0.4 * 10, 0.05);
	assert_near(rig_value(CYCLES " cgroup=ended") / HZ, seconds, 0.1);
	assert_near(rig_value("pmu_cgroup_events_total event=stall_backend") / HZ,
		    seconds * work.backend_stall, 0.05);
	assert_near(rig_value("pmu_cgroup_metric_numerator_total metric=ipc") / HZ, seconds * work.ipc, 0.2);
	assert_near(rig_value("pmu_cgroup_metric_denominator_total metric=ipc") / HZ, seconds, 0.1);

	rig_measure(610);
	assert_int_equal(rig_count(CYCLES), 1);
	assert_near(rig_value(CYCLES) / HZ, 0.5 * 10, 0.1);
	rig_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_workload_is_its_pod_without_generated_suffixes),
		cmocka_unit_test(test_only_a_containers_link_gives_names),
		cmocka_unit_test(test_every_driver_and_runtime_gives_the_same_names),
		cmocka_unit_test(test_a_late_name_gets_all_counts_in_one_series),
		cmocka_unit_test(test_a_restarted_container_is_a_new_series_beside_its_old_link),
		cmocka_unit_test(test_busy_work_without_a_link_is_served_by_its_path_in_the_end),
		cmocka_unit_test(test_a_missing_folder_of_links_is_reported_until_it_comes),
		cmocka_unit_test(test_a_container_over_the_limit_counts_once),
		cmocka_unit_test(test_a_short_job_is_all_growth),
		cmocka_unit_test(test_what_no_scrape_showed_goes_to_ended),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
