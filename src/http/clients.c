#include "http/clients.h"

#include <linux/tcp.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <poll.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/parse.h"

/* The kernel would otherwise take megabytes for each client that does not read. */
enum { UNSENT_BYTES = 64 * 1024 };

enum { MOST_HELD_BYTES = 16 << 20 };

static const int64_t seconds_allowed[] = {
	[CLIENT_ASKING] = 10,
	[CLIENT_ANSWERING] = 20,
	[CLIENT_IDLE] = 330, /* Prometheus gives up an idle connection after 300 */
	[CLIENT_DROPPED] = 0,
};

static void unlink_client(struct clients *clients, const struct client *client)
{
	*(client->older ? &client->older->newer : &clients->oldest) = client->newer;
	*(client->newer ? &client->newer->older : &clients->newest) = client->older;
}

static void append(struct clients *clients, struct client *client, enum client_stage stage)
{
	client->older = clients->newest;
	client->newer = NULL;
	*(clients->newest ? &clients->newest->newer : &clients->oldest) = client;
	clients->newest = client;
	client->stage = stage;
	client->deadline_ns = monotonic_ns() + seconds_allowed[stage] * NS_PER_SECOND;
}

static void end_scrape(struct clients *clients, struct client *client)
{
	clients->n_scraping -= client->scraping;
	client->scraping = false;
}

/* The library may go on sending to a dropped client until its next round, so the reference stays. */
static void stop_receiving(struct clients *clients, const struct client *client)
{
	if (client->snapshot && client->stage != CLIENT_DROPPED && --client->snapshot->n_clients == 0)
		clients->held_bytes -= client->snapshot->text.length;
}

static void release_snapshot(struct clients *clients, struct client *client)
{
	stop_receiving(clients, client);
	snapshot_unref(TAKE_PTR(client->snapshot));
}

/* libmicrohttpd sees the hang-up in its next round, and closes the connection. */
static void drop(struct clients *clients, struct client *client)
{
	if (client->stage == CLIENT_DROPPED)
		return;
	shutdown(client->fd, SHUT_RDWR);
	stop_receiving(clients, client);
	client->stage = CLIENT_DROPPED;
	clients->n_dropped++;
	end_scrape(clients, client);
	client_resume(client);
}

/* Those that wait for a password check are spared: they are few, and the wait is not their doing. */
static void make_room(struct clients *clients)
{
	struct client *client = clients->oldest;

	while (client && (client->stage == CLIENT_DROPPED || client->login))
		client = client->newer;
	if (client)
		drop(clients, client);
}

struct client *clients_add(struct clients *clients, struct MHD_Connection *connection, int fd)
{
	struct client *client = xcalloc(1, sizeof(*client));

	if (clients->count - clients->n_dropped >= CLIENTS_MAX)
		make_room(clients);
	client->connection = connection;
	client->fd = fd;
	setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ UNSENT_BYTES }, sizeof(int));
	append(clients, client, CLIENT_ASKING);
	clients->count++;
	return client;
}

void clients_remove(struct clients *clients, struct client *client)
{
	end_scrape(clients, client);
	release_snapshot(clients, client);
	unlink_client(clients, client);
	clients->n_dropped -= client->stage == CLIENT_DROPPED;
	clients->count--;
	free(client);
}

void clients_set_stage(struct clients *clients, struct client *client, enum client_stage stage)
{
	if (stage == CLIENT_IDLE) {
		end_scrape(clients, client);
		release_snapshot(clients, client);
	}
	if (client->stage == CLIENT_DROPPED || client->stage == stage)
		return;
	unlink_client(clients, client);
	append(clients, client, stage);
}

void clients_hold(struct clients *clients, struct client *client, struct snapshot *snapshot)
{
	release_snapshot(clients, client);
	client->snapshot = snapshot;
	if (snapshot->n_clients++ == 0)
		clients->held_bytes += snapshot->text.length;
	for (struct client *other = clients->oldest; other && clients->held_bytes > MOST_HELD_BYTES;
	     other = other->newer)
		if (other->snapshot && other->snapshot != snapshot)
			drop(clients, other);
}

static bool is_writable(const struct client *client)
{
	return poll(&(struct pollfd){ .fd = client->fd, .events = POLLOUT }, 1, 0) > 0;
}

/* True if the network holds the response up, and not the client. Before Linux 5.4 it is never true. */
static bool has_open_window(const struct client *client)
{
	struct tcp_info info = { 0 };
	socklen_t length = sizeof(info);

	getsockopt(client->fd, IPPROTO_TCP, TCP_INFO, &info, &length);
	return info.tcpi_snd_wnd > (uint64_t)(info.tcpi_unacked + 1) * info.tcpi_snd_mss &&
	       !info.tcpi_retransmits;
}

bool clients_admit_scrape(struct clients *clients, struct client *client, uint64_t limit)
{
	for (struct client *other = clients->oldest; other && limit && clients->n_scraping >= limit;
	     other = other->newer) {
		if (!other->scraping)
			continue;
		/* It only waits for its turn, and will be done in this round or the next. */
		if (is_writable(other))
			break;
		if (has_open_window(other))
			return false;
		drop(clients, other);
	}
	client->scraping = true;
	clients->n_scraping++;
	return true;
}

int clients_drop_late(struct clients *clients)
{
	int64_t now = monotonic_ns(), next = INT64_MAX;

	for (struct client *client = clients->oldest; client; client = client->newer) {
		if (client->deadline_ns <= now)
			drop(clients, client);
		if (client->stage != CLIENT_DROPPED)
			next = MIN(next, client->deadline_ns);
	}
	return next == INT64_MAX ? -1 : (int)((next - now) / NS_PER_MS + 1);
}

void clients_drop_all(struct clients *clients)
{
	for (struct client *client = clients->oldest; client; client = client->newer)
		drop(clients, client);
}

void client_suspend(struct client *client)
{
	client->suspended = true;
	MHD_suspend_connection(client->connection);
}

void client_resume(struct client *client)
{
	if (client->suspended)
		MHD_resume_connection(client->connection);
	client->suspended = false;
}
