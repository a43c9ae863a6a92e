#include "expose/snapshot.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"

/* While the loop is busy, a recent snapshot is given after a short wait. An old one would bend every rate. */
#define SHORT_WAIT_NS (50 * NS_PER_MS)
#define LONG_WAIT_NS (5 * NS_PER_SECOND)
#define RECENT_NS (3 * NS_PER_SECOND)

/* While clients still receive a snapshot, new ones share it for this long, so that few are held at once. */
#define SHARING_NS NS_PER_SECOND

/* A large snapshot is used for so many times as long as it took to write, which leaves the loop to its
 * slices. */
enum { LARGE_SNAPSHOT_BYTES = 256 << 10, USE_PER_MAKING = 10 };

struct snapshots {
	snapshot_writer *write;
	void *context;
	int wake_fd;

	pthread_mutex_t lock; /* for what follows */
	pthread_cond_t served;
	struct snapshot *latest[N_DOCUMENTS];
	struct snapshot_request asked;
	bool is_asked, is_closed;
};

struct snapshots *snapshots_new(snapshot_writer *write, void *context)
{
	int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	if (fd < 0)
		return NULL;

	struct snapshots *snapshots = xmalloc(sizeof(*snapshots));
	pthread_condattr_t attributes;

	*snapshots = (struct snapshots){ write, context, fd, .lock = PTHREAD_MUTEX_INITIALIZER };
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&snapshots->served, &attributes);
	return snapshots;
}

void snapshots_free(struct snapshots *snapshots)
{
	if (!snapshots)
		return;
	for (size_t i = 0; i < N_DOCUMENTS; i++)
		snapshot_unref(snapshots->latest[i]);
	pthread_cond_destroy(&snapshots->served);
	close(snapshots->wake_fd);
	free(snapshots);
}

int snapshots_fd(const struct snapshots *snapshots)
{
	return snapshots->wake_fd;
}

void snapshot_unref(struct snapshot *snapshot)
{
	if (!snapshot || --snapshot->n_references > 0)
		return;
	buf_release(&snapshot->text);
	buf_release(&snapshot->gzipped);
	free(snapshot);
}

static bool is_same(const struct snapshot_request *a, const struct snapshot_request *b)
{
	return a->document == b->document && a->format == b->format && a->excluded == b->excluded;
}

/* Only the loop replaces `latest`, so it reads that without the lock. */
static void publish(struct snapshots *snapshots, struct snapshot_request request)
{
	struct snapshot *made = xcalloc(1, sizeof(*made)), *old = snapshots->latest[request.document];
	int64_t began_ns = monotonic_ns();

	made->request = request;
	made->n_references = 1;
	buf_reserve(&made->text, old ? old->text.length + old->text.length / 16 : 0);
	snapshots->write(snapshots->context, &request, &made->text);
	made->made_ns = monotonic_ns();
	made->making_ns = made->made_ns - began_ns;

	pthread_mutex_lock(&snapshots->lock);
	snapshots->latest[request.document] = made;
	snapshots->is_asked &= !is_same(&snapshots->asked, &request);
	pthread_mutex_unlock(&snapshots->lock);
	pthread_cond_signal(&snapshots->served);

	bool has_shrunk = old && made->text.length < old->text.length / 2;

	snapshot_unref(old);
	if (has_shrunk)
		return_free_memory();
}

void snapshots_serve(struct snapshots *snapshots)
{
	eventfd_t unused;

	eventfd_read(snapshots->wake_fd, &unused);
	pthread_mutex_lock(&snapshots->lock);

	struct snapshot_request request = snapshots->asked;
	bool is_asked = snapshots->is_asked;

	pthread_mutex_unlock(&snapshots->lock);
	if (is_asked)
		publish(snapshots, request);
}

void snapshots_renew(struct snapshots *snapshots)
{
	if (snapshots->latest[DOCUMENT_METRICS])
		publish(snapshots, snapshots->latest[DOCUMENT_METRICS]->request);
}

void snapshots_close(struct snapshots *snapshots)
{
	pthread_mutex_lock(&snapshots->lock);
	snapshots->is_closed = true;
	pthread_mutex_unlock(&snapshots->lock);
	pthread_cond_signal(&snapshots->served);
}

static struct snapshot *find(const struct snapshots *snapshots, const struct snapshot_request *request)
{
	struct snapshot *latest = snapshots->latest[request->document];

	return latest && is_same(&latest->request, request) ? latest : NULL;
}

static bool is_fresh(const struct snapshot *snapshot, int64_t now_ns)
{
	int64_t age_ns = now_ns - snapshot->made_ns;

	return (snapshot->n_clients > 0 && age_ns < SHARING_NS) ||
	       (snapshot->text.length > LARGE_SNAPSHOT_BYTES &&
		age_ns < MIN(USE_PER_MAKING * snapshot->making_ns, SHARING_NS));
}

/* With the lock held. It waits without a limit only if there is no older snapshot to give. */
static void ask(struct snapshots *snapshots, const struct snapshot_request *request, int64_t end_ns)
{
	const struct timespec end = { (time_t)(end_ns / NS_PER_SECOND), (long)(end_ns % NS_PER_SECOND) };

	snapshots->asked = *request;
	snapshots->is_asked = true;
	pthread_mutex_unlock(&snapshots->lock);
	eventfd_write(snapshots->wake_fd, 1);
	pthread_mutex_lock(&snapshots->lock);
	while (snapshots->is_asked && !snapshots->is_closed) {
		if (!find(snapshots, request))
			pthread_cond_wait(&snapshots->served, &snapshots->lock);
		else if (pthread_cond_timedwait(&snapshots->served, &snapshots->lock, &end) != 0)
			return;
	}
}

struct snapshot *snapshots_get(struct snapshots *snapshots, const struct snapshot_request *request)
{
	int64_t now_ns = monotonic_ns();

	pthread_mutex_lock(&snapshots->lock);

	struct snapshot *found = find(snapshots, request);
	bool is_recent = found && now_ns - found->made_ns < RECENT_NS;

	/* If an earlier request is still open, the loop is busy. */
	if (!is_recent || !(snapshots->is_asked || is_fresh(found, now_ns))) {
		ask(snapshots, request, now_ns + (is_recent ? SHORT_WAIT_NS : LONG_WAIT_NS));
		found = find(snapshots, request);
	}
	if (found)
		found->n_references++;
	pthread_mutex_unlock(&snapshots->lock);
	return found;
}
