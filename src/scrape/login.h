/* The flags with which commands log in to a server. */
#pragma once

#include "base/flags.h"
#include "scrape/client.h"

/* Rows of a flag table, for a struct client_options. */
#define LOGIN_FLAGS(options)                                                                                 \
	{                                                                                                    \
		"user",           'u',    FLAG_TEXT,                                                         \
		&(options)->user, "NAME", "Log in as this user, and ask for the password."                   \
	},                                                                                                   \
		{ "password-file",           0,      FLAG_TEXT,                                              \
		  &(options)->password_file, "FILE", "Take the password from this file's first line." },     \
		{ "cacert",  0,                                                                              \
		  FLAG_TEXT, &(options)->ca_file,                                                            \
		  "FILE",    "Trust these authorities in place of the system's." },                          \
		{ "cert", 0, FLAG_TEXT, &(options)->cert_file, "FILE", "Show this client certificate." },    \
		{ "key",     0,                                                                              \
		  FLAG_TEXT, &(options)->key_file,                                                           \
		  "FILE",    "Its key, unless that is in the same file." },                                  \
	{                                                                                                    \
		"insecure", 0, FLAG_SWITCH, &(options)->insecure, NULL, "Accept any server certificate."     \
	}

/* Checks the flags, gets the password, and makes the client. Logs any fault, and returns an exit status. */
int login_make_client(const struct usage *usage, const struct client_options *options,
		      struct scrape_client **client);
