/* Globs over cgroup paths, and the labels that a path gives. */
#include "unit.h"

#include "cgroup/glob.h"
#include "cgroup/names.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "1544eb37-e4f7-49eb-8cc4-3d01c41be77b"
#define UID_ "1544eb37_e4f7_49eb_8cc4_3d01c41be77b"
#define POD_SLICE "kubepods-burstable-pod" UID_ ".slice"
#define POD "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE

static void test_a_glob_finds_the_deepest_match(void **state)
{
	static const struct {
		const char *glob, *path, *want;
	} cases[] = {
		{ "/system.slice/*", "/system.slice/a.service", "/system.slice/a.service" },
		{ "/system.slice/*", "/system.slice/a.service/worker", "/system.slice/a.service" },
		{ "/system.slice/*", "/system.slice", "" },
		{ "/system.slice//*/", "/system.slice/.a", "/system.slice/.a" },
		{ "/*", "/", "" },
		{ "/**", "/", "" },
		{ "/", "/", "/" },
		{ "/", "/a/b", "/" },
		{ "/**", "/a/b/c", "/a/b/c" },
		{ "**/*.service", "/a.service", "/a.service" },
		{ "/**/*.service", "/u.slice/u@1.service/app.slice/b.service/x",
		  "/u.slice/u@1.service/app.slice/b.service" },
		{ "/kubepods*/**/*pod????????[-_]*", POD "/crio-" ID ".scope", POD },
		{ "/kubepods*/**/*pod????????[-_]*", "/kubepods/pod" UID "/" ID, "/kubepods/pod" UID },
		{ "/kubepods*/**/*pod????????[-_]*", "/kubepods.slice/kubepods-burstable.slice", "" },
		{ "/a\\x2db.slice", "/a\\x2db.slice", "/a\\x2db.slice" },
		{ "/ax2db.slice", "/a\\x2db.slice", "/a\\x2db.slice" },
		{ "/a-b.slice", "/a\\x2db.slice", "/a\\x2db.slice" },
		{ "/a,/b", "/b/c", "/b" },
		{ "/a, /b", "/a", "/a" },
		{ "/a,b", "/a,b", "/a,b" },
		{ "/a?", "/a\xff", "/a\xff" },
		{ "/*", "no-root", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(globs_release) struct globs globs = { 0 };

		assert_int_equal(globs_add(&globs, cases[i].glob, NULL), 0);

		size_t got = globs_deepest_match(&globs, cases[i].path);

		if (got != strlen(cases[i].want))
			fail_msg("%s on %s gave '%.*s'", cases[i].glob, cases[i].path, (int)got,
				 cases[i].path);
	}
}

static void test_a_glob_that_can_never_match_is_refused(void **state)
{
	CLEANUP(globs_release) struct globs globs = { 0 };
	CLEANUP(buf_release) struct buf deep = { 0 };
	struct error error;

	(void)state;
	assert_int_equal(globs_add(&globs, "system.slice/*", &error), -EINVAL);
	assert_int_equal(globs_add(&globs, "", &error), -EINVAL);
	assert_int_equal(globs_add(&globs, "/sys/fs/cgroup/system.slice/*", &error), -EINVAL);
	assert_non_null(strstr(error.message, "leave /sys/fs/cgroup out"));
	for (int i = 0; i < 64; i++)
		buf_add_text(&deep, "/**");
	assert_int_equal(globs_add(&globs, deep.data, &error), -E2BIG);
	assert_int_equal(globs.count, 0);
}

static void expect(const char *path, const char *label, const char *got, const char *want)
{
	if (!text_equal(got, want))
		fail_msg("%s: %s is %s, not %s", path, label, got ?: "absent", want ?: "absent");
}

static void test_a_path_gives_its_labels(void **state)
{
	static const struct {
		const char *path, *unit, *vm, *uid, *container_id;
	} cases[] = {
		{ .path = "/" },
		{ .path = "/jobs/pod" UID "/" ID },
		{ "/system.slice/a\\x2db.service/worker", .unit = "a\\x2db.service" },
		{ "/system.slice/_cpu.service", .unit = "cpu.service" },
		{ "/machine.slice/machine-qemu\\x2d12\\x2dweb\\x2d1.scope/libvirt/vcpu0",
		  .unit = "machine-qemu\\x2d12\\x2dweb\\x2d1.scope", .vm = "web-1" },
		{ "/machine.slice/machine-lxc\\x2d7\\x2d42.scope", .unit = "machine-lxc\\x2d7\\x2d42.scope",
		  .vm = "42" },
		{ "/machine.slice/machine-nspawned.scope", .unit = "machine-nspawned.scope" },
		{ "/machine/qemu-1-instance-00000001.libvirt-qemu/emulator", .vm = "instance-00000001" },
		{ "/machine/db.libvirt-qemu", .vm = "db" },
		{ POD, POD_SLICE, .uid = UID },
		{ "/kubepods.slice/kubepods-pod" UID_ ".slice", "kubepods-pod" UID_ ".slice", .uid = UID },
		{ "/kubelet.slice/kubelet-kubepods.slice/kubelet-" POD_SLICE, "kubelet-" POD_SLICE,
		  .uid = UID },
		{ POD "/cri-containerd-" ID ".scope", "cri-containerd-" ID ".scope", NULL, UID,
		  "containerd://" ID },
		{ POD "/crio-" ID ".scope/container", "crio-" ID ".scope", NULL, UID, "cri-o://" ID },
		{ POD "/crio-conmon-" ID ".scope", "crio-conmon-" ID ".scope", .uid = UID },
		{ POD "/docker-" ID ".scope", "docker-" ID ".scope", NULL, UID, "docker://" ID },
		{ "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID, "containerd.service",
		  NULL, UID, "containerd://" ID },
		{ "/kubepods/besteffort/pod" UID "/" ID, .uid = UID, .container_id = "containerd://" ID },
		{ "/kubepods/pod" UID "/crio-" ID, .uid = UID, .container_id = "cri-o://" ID },
		{ "/kubepods/pod" UID "/" ID "0", .uid = UID },
		{ "/kubepods/pod0123456789abcdef0123456789abcdef",
		  .uid = "0123456789abcdef0123456789abcdef" },
		{ "/docker/" ID, .container_id = "docker://" ID },
		{ "/system.slice/docker-" ID ".scope", "docker-" ID ".scope",
		  .container_id = "docker://" ID },
		/* A node that is itself a container: the pod is not in that one. */
		{ "/docker/" ID "/kubepods/pod" UID, .uid = UID },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *path = cases[i].path;
		CLEANUP(cgroup_names_release)
		struct cgroup_names names = cgroup_names_of(path, RUNTIME_CONTAINERD);

		expect(path, "cgroup", names.cgroup, path);
		expect(path, "unit", names.unit, cases[i].unit);
		expect(path, "vm", names.vm, cases[i].vm);
		expect(path, "uid", names.uid, cases[i].uid);
		expect(path, "container_id", names.container_id, cases[i].container_id);
	}
}

static void test_a_bare_id_gets_the_given_runtime(void **state)
{
	CLEANUP(cgroup_names_release)
	struct cgroup_names names = cgroup_names_of("/kubepods/pod" UID "/" ID, RUNTIME_DOCKER);

	(void)state;
	assert_string_equal(names.container_id, "docker://" ID);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_glob_finds_the_deepest_match),
		cmocka_unit_test(test_a_glob_that_can_never_match_is_refused),
		cmocka_unit_test(test_a_path_gives_its_labels),
		cmocka_unit_test(test_a_bare_id_gets_the_given_runtime),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
