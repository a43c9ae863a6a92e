#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/mem.h"
#include "http/clients.h"
#include "unit.h"

/* Over loopback. The server's end comes first. */
static void connect_pair(int ends[2], int receive_bytes)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t length = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	setsockopt(ends[1], SOL_SOCKET, SO_RCVBUF, &receive_bytes, sizeof(receive_bytes));
	setsockopt(ends[1], IPPROTO_TCP, TCP_MAXSEG, &(int){ 1000 }, sizeof(int));
	assert_int_equal(bind(listener, (void *)&address, length) | listen(listener, 1) |
				 getsockname(listener, (void *)&address, &length),
			 0);
	assert_int_equal(connect(ends[1], (void *)&address, length), 0);
	ends[0] = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
	close(listener);
}

static void send_until_blocked(int fd)
{
	static const char filler[4096];

	do
		while (write(fd, filler, sizeof(filler)) > 0)
			;
	while (poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 50) > 0);
}

/* The kernel's pacing stands in for a slow network. */
static void test_a_scrape_at_the_limit_is_refused_only_for_a_client_that_reads(void **state)
{
	(void)state;
	for (int has_room = 0; has_room <= 1; has_room++) {
		struct clients clients = { 0 };
		int ends[2];

		connect_pair(ends, has_room ? 1 << 20 : 1024);
		if (has_room)
			setsockopt(ends[0], SOL_SOCKET, SO_MAX_PACING_RATE, &(int){ 1000 }, sizeof(int));

		struct client *slow = clients_add(&clients, NULL, ends[0]),
			      *next = clients_add(&clients, NULL, -1);

		assert_true(clients_admit_scrape(&clients, slow, 1));
		send_until_blocked(ends[0]);
		assert_int_equal(clients_admit_scrape(&clients, next, 1), !has_room);
		assert_int_equal(slow->stage, has_room ? CLIENT_ASKING : CLIENT_DROPPED);
		assert_int_equal(clients.n_scraping, 1);
		clients_remove(&clients, slow);
		clients_remove(&clients, next);
		assert_int_equal(clients.count + clients.n_dropped + clients.n_scraping, 0);
		close(ends[0]);
		close(ends[1]);
	}
}

static void test_the_first_clients_go_when_too_many_bytes_are_held(void **state)
{
	struct clients clients = { 0 };
	struct client *all[8];
	struct snapshot *snapshot = NULL;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (i % 2 == 0) {
			snapshot = xcalloc(1, sizeof(*snapshot));
			snapshot->text.length = 6 << 20;
		}
		snapshot->n_references++;
		all[i] = clients_add(&clients, NULL, -1);
		clients_hold(&clients, all[i], snapshot);
	}
	assert_int_equal(clients.held_bytes, 12 << 20);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		assert_int_equal(all[i]->stage == CLIENT_DROPPED, i < 4);
		clients_remove(&clients, all[i]);
	}
	assert_int_equal(clients.held_bytes, 0);
}

static void test_a_full_server_drops_whoever_has_done_nothing_for_longest(void **state)
{
	struct clients clients = { 0 };
	struct client *all[CLIENTS_MAX + 1];

	(void)state;
	for (size_t i = 0; i < CLIENTS_MAX; i++)
		all[i] = clients_add(&clients, NULL, -1);
	clients_set_stage(&clients, all[0], CLIENT_IDLE);
	all[1]->login = (struct login *)&clients;
	all[CLIENTS_MAX] = clients_add(&clients, NULL, -1);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		assert_int_equal(all[i]->stage == CLIENT_DROPPED, i == 2);
		clients_remove(&clients, all[i]);
	}
	assert_int_equal(clients_drop_late(&clients), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_scrape_at_the_limit_is_refused_only_for_a_client_that_reads),
		cmocka_unit_test(test_the_first_clients_go_when_too_many_bytes_are_held),
		cmocka_unit_test(test_a_full_server_drops_whoever_has_done_nothing_for_longest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
