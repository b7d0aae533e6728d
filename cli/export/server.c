// SPDX-License-Identifier: GPL-2.0
/* The page over HTTP, from a thread of libmicrohttpd's, so that no client holds up the rings. */
#include <ctype.h>
#include <dlfcn.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "export/export.h"

#define LIBRARY "libmicrohttpd.so.12"
#define LOOPBACK "127.0.0.1"
#define MAX_CLIENTS 64U
#define IDLE_SECONDS 10U

/*
 * The library brings GnuTLS and nine more with it. Linking it would make every
 * other command load and initialise them too, so it is opened only here.
 */
#define MHD(server, name) ((typeof(MHD_##name) *)dlsym((server)->library, "MHD_" #name))

struct server {
	void *library;
	int socket; /* until the daemon takes it over */
	struct MHD_Daemon *daemon;
	pthread_mutex_t lock; /* for @page */
	char *page;
};

/* Split "PORT", "HOST:PORT" or "[HOST]:PORT" in place. Returns the port. */
static char *split_address(char *text, const char **host)
{
	char *end = text, *colon;

	for (const char *at = text; *at; at++)
		if (!isspace((unsigned char)*at))
			*end++ = *at;
	*end = '\0';
	*host = LOOPBACK;
	colon = strrchr(text, ':');
	if (!colon)
		return text;
	*colon = '\0';
	if (*text == '[' && colon[-1] == ']') {
		colon[-1] = '\0';
		text++;
	}
	if (*text)
		*host = text;
	return colon + 1;
}

static int resolve_address(const char *address, struct addrinfo **found)
{
	static const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV,
					       .ai_socktype = SOCK_STREAM };
	char *text = g_strdup(address), *end;
	const char *host, *port = split_address(text, &host);
	int error, status = STATUS_OK;

	if (strtoul(port, &end, 10) > UINT16_MAX || *end || !isdigit((unsigned char)*port)) {
		status = bad_usage(
			"--listen '%s' has no port up to 65535; write PORT, ADDRESS:PORT or [ADDRESS]:PORT",
			address);
	} else {
		error = getaddrinfo(host, port, &hints, found);
		if (error)
			status = bad_usage("cannot listen on '%s': %s", host, gai_strerror(error));
	}
	free(text);
	return status;
}

static int listen_on(struct server *server, const char *address)
{
	static const int on = 1;
	struct addrinfo *found;
	int status = resolve_address(address, &found);

	if (status)
		return status;
	server->socket = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (server->socket < 0 ||
	    setsockopt(server->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(server->socket, found->ai_addr, found->ai_addrlen) ||
	    listen(server->socket, SOMAXCONN))
		status = fail("cannot listen on '%s': %s; choose another with --listen", address,
			      strerror(errno));
	freeaddrinfo(found);
	return status;
}

int server_open(struct server **result, const char *address)
{
	struct server *server = g_new0(struct server, 1);
	int status;

	*server = (struct server){ .socket = -1, .lock = PTHREAD_MUTEX_INITIALIZER };
	*result = server;
	status = listen_on(server, address);
	if (status)
		return status;
	server->library = dlopen(LIBRARY, RTLD_NOW);
	if (!server->library)
		return fail("%s; install libmicrohttpd, or use --textfile", dlerror());
	return STATUS_OK;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **state)
{
	struct server *server = context;
	unsigned int code = MHD_HTTP_OK;
	struct MHD_Response *response;
	enum MHD_Result result;
	char *text;

	if (strcmp(url, "/metrics") != 0)
		code = MHD_HTTP_NOT_FOUND;
	else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		code = MHD_HTTP_METHOD_NOT_ALLOWED;
	pthread_mutex_lock(&server->lock);
	text = code == MHD_HTTP_OK ? server->page : "rawpmc answers GET /metrics\n";
	response =
		MHD(server, create_response_from_buffer)(strlen(text), text, MHD_RESPMEM_MUST_COPY);
	pthread_mutex_unlock(&server->lock);
	if (!response)
		return MHD_NO;
	MHD(server, add_response_header)
	(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
	result = MHD(server, queue_response)(connection, code, response);
	MHD(server, destroy_response)(response);
	return result;
}

static void note_address(int socket)
{
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (!getsockname(socket, (struct sockaddr *)&address, &size) &&
	    !getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
			 NI_NUMERICHOST | NI_NUMERICSERV))
		note(strchr(host, ':') ? "serving http://[%s]:%s/metrics" :
					 "serving http://%s:%s/metrics",
		     host, port);
}

int server_start(struct server *server)
{
	sigset_t all, before;

	/* A signal has to wake the collect loop, so the new thread takes none. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	server->daemon = MHD(server, start_daemon)(
		MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, server,
		MHD_OPTION_LISTEN_SOCKET, server->socket, MHD_OPTION_CONNECTION_LIMIT, MAX_CLIENTS,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!server->daemon)
		return fail("cannot start the HTTP server: %s", strerror(errno));
	note_address(server->socket);
	server->socket = -1;
	return STATUS_OK;
}

void server_publish(struct server *server, const char *page)
{
	pthread_mutex_lock(&server->lock);
	free(server->page);
	server->page = g_strdup(page);
	pthread_mutex_unlock(&server->lock);
}

void server_close(struct server *server)
{
	if (!server)
		return;
	if (server->daemon)
		MHD(server, stop_daemon)(server->daemon);
	if (server->socket >= 0)
		close(server->socket);
	free(server->page);
	free(server);
}
