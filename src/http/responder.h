/* Answers one request: checks who asks, finds the route, compresses and queues the response. */
#pragma once

#include <microhttpd.h>

#include "http/clients.h"
#include "http/gzip.h"
#include "http/policy.h"
#include "http/routes.h"

/* Only the server's thread uses it. Start it zeroed, then set the fields of the first block. */
struct responder {
	struct http_content content;
	char *telemetry_path;
	struct clients *clients;
	struct policy *policy;
	uint64_t max_requests;
	int wake_fd;

	/* Made on first use. */
	struct logins *logins;
	struct gzip gzip;
};

/* If it suspends the client for a password check, call it again once the client is resumed. */
enum MHD_Result responder_answer(struct responder *responder, struct client *client, const char *method,
				 const char *path);

/* Resumes the clients whose passwords have been checked. */
void responder_resume_checked(struct responder *responder);

void responder_release(struct responder *responder);
