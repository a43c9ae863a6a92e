#include "host/perf.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/parse.h"
#include "base/random.h"

static int result(long returned)
{
	return returned < 0 ? negative_errno() : (int)returned;
}

static int open_with(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd,
		     unsigned long flags)
{
	struct perf_event_attr sized = *attr;

	sized.size = sizeof(sized);
	return result(
		syscall(SYS_perf_event_open, &sized, pid, cpu, leader_fd, flags | PERF_FLAG_FD_CLOEXEC));
}

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd)
{
	return open_with(attr, pid, cpu, leader_fd, 0);
}

int perf_open_in_cgroup(const struct perf_event_attr *attr, int cgroup_fd, int cpu, int leader_fd)
{
	return open_with(attr, cgroup_fd, cpu, leader_fd, PERF_FLAG_PID_CGROUP);
}

void perf_close(int fd)
{
	if (fd >= 0)
		close(fd);
}

int perf_enable(int fd)
{
	return result(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
}

int perf_disable(int fd)
{
	return result(ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
}

ssize_t perf_read(int fd, void *values, size_t size)
{
	return result(read(fd, values, size));
}

int perf_allow_samples(int fd, int count)
{
	return result(ioctl(fd, PERF_EVENT_IOC_REFRESH, count));
}

size_t perf_page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

int perf_set_output(int fd, int ring_fd)
{
	return result(ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd));
}

int perf_set_period(int fd, uint64_t period)
{
	return result(ioctl(fd, PERF_EVENT_IOC_PERIOD, &period));
}

int perf_get_id(int fd, uint64_t *id)
{
	return result(ioctl(fd, PERF_EVENT_IOC_ID, id));
}

int perf_map(int fd, size_t size, uint64_t offset, void **address)
{
	void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	if (mapped == MAP_FAILED)
		return negative_errno();
	*address = mapped;
	return 0;
}

void perf_unmap(void *address, size_t size)
{
	if (address)
		munmap(address, size);
}

int perf_poll(struct pollfd *fds, size_t count, int64_t deadline_ns)
{
	int64_t now_ns = perf_now_ns();
	int64_t wait_ns = deadline_ns > now_ns ? MIN(deadline_ns - now_ns, INT32_MAX * NS_PER_SECOND) : 0;
	struct timespec wait = { (time_t)(wait_ns / NS_PER_SECOND), (long)(wait_ns % NS_PER_SECOND) };

	return result(ppoll(fds, count, &wait, NULL));
}

int64_t perf_now_ns(void)
{
	return monotonic_ns();
}

int perf_current_cpu(void)
{
	return result(sched_getcpu());
}

enum { AFFINITY_SETS = CPULIST_MAX / CPU_SETSIZE };

int perf_get_affinity(struct cpulist *cpus)
{
	cpu_set_t set[AFFINITY_SETS];

	if (sched_getaffinity(0, sizeof(set), set) < 0)
		return negative_errno();
	*cpus = (struct cpulist){ 0 };
	for (int cpu = 0; cpu < CPULIST_MAX; cpu++)
		if (CPU_ISSET_S(cpu, sizeof(set), set))
			cpulist_add(cpus, cpu);
	return 0;
}

int perf_set_affinity(const struct cpulist *cpus)
{
	cpu_set_t set[AFFINITY_SETS] = { 0 };

	cpulist_foreach(cpu, cpus)
		CPU_SET_S(cpu, sizeof(set), set);
	return result(sched_setaffinity(0, sizeof(set), set));
}

void perf_spin(uint64_t instructions)
{
	/* Each pass loads, adds, stores and branches. */
	for (volatile uint64_t done = 0; done < instructions; done += 4)
		;
}

void perf_provoke(void)
{
	enum { PASSES = 1024, PASSES_PER_MISS = 8 };
	static volatile uint64_t word;
	uint64_t state = 0;

	for (int i = 0; i < PASSES; i++) {
#ifdef __aarch64__
		if (i % PASSES_PER_MISS == 0)
			__asm__ volatile("dc civac, %0\n\tdsb ish" : : "r"(&word) : "memory");
#endif
		state += word;
		if (random_next(&state) & 1)
			word = state;
	}
}
