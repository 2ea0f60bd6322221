#include "deliver/courier.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534
#define CHILD_SOCKET 3

/* The query and the body follow it. */
struct request {
	size_t query_bytes;
	size_t body_bytes;
};

static bool send_all(int socket, const void *data, size_t bytes)
{
	for (const char *at = data; bytes;) {
		ssize_t sent = TEMP_FAILURE_RETRY(send(socket, at, bytes, MSG_NOSIGNAL));

		if (sent < 0)
			return false;
		at += sent;
		bytes -= (size_t)sent;
	}
	return true;
}

static bool receive_all(int socket, void *data, size_t bytes)
{
	for (char *at = data; bytes;) {
		ssize_t got = TEMP_FAILURE_RETRY(recv(socket, at, bytes, 0));

		if (got <= 0)
			return false;
		at += got;
		bytes -= (size_t)got;
	}
	return true;
}

static struct error *drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (!geteuid() && (setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
			   setresuid(NOBODY, NOBODY, NOBODY)))
		return error_hint(
			error_errno(errno, "--push: cannot become the user nobody"),
			"Allow CAP_SETUID and CAP_SETGID, or run as another user than root.");
	/* Other processes of the same user must not read the credentials from memory. */
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0))
		return error_errno(errno, "--push: cannot give up privileges");
	return NULL;
}

static struct error *prepare(struct http **http, const struct store *store,
			     struct store_secrets *secrets, const char *headers_path)
{
	/* Root may keep its credentials private. Others must not read files by our capabilities. */
	if (geteuid())
		TRY(drop_privileges());
	TRY(store_read_secrets(secrets, headers_path));
	TRY(drop_privileges());
	return http_open(http, store, secrets);
}

/* The last period is sent after the signal to stop, which a terminal or systemd sends to all. */
static void ignore_signals(void)
{
	static const int ignored[] = {
		SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE
	};

	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
}

static void keep_only(int socket)
{
	dup2(socket, CHILD_SOCKET);
	closefrom(CHILD_SOCKET + 1);

	autoclose int null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
}

/* The first reply says whether the child could start. It returns when the parent has gone. */
static void serve(int socket, const struct store *store, const char *headers_path)
{
	struct store_secrets secrets = { 0 };
	struct http *http = NULL;
	struct request request;

	ignore_signals();
	prctl(PR_SET_NAME, "offcpu-push");

	struct error *error = prepare(&http, store, &secrets, headers_path);
	struct post_reply reply = { .outcome = error ? POST_REFUSED : POST_ACCEPTED };

	snprintf(reply.reason, sizeof(reply.reason), "%s", error ? error->message : "");
	keep_only(socket);
	while (send_all(CHILD_SOCKET, &reply, sizeof(reply)) && !error &&
	       receive_all(CHILD_SOCKET, &request, sizeof(request))) {
		autofree char *query = xcalloc(request.query_bytes + 1, 1);
		autovec struct buffer body = { .items = xmalloc(request.body_bytes),
					       .count = request.body_bytes };

		if (!receive_all(CHILD_SOCKET, query, request.query_bytes) ||
		    !receive_all(CHILD_SOCKET, body.items, body.count))
			return;
		reply = http_post(http, query, &body);
	}
}

static struct post_reply await_reply(const struct courier *courier, bool was_asked)
{
	struct post_reply reply;

	if (!was_asked || !receive_all(courier->socket, &reply, sizeof(reply)))
		return (struct post_reply){ .outcome = POST_REFUSED,
					    .reason = "the process that sends has ended" };
	reply.reason[sizeof(reply.reason) - 1] = 0;
	return reply;
}

struct error *courier_start(struct courier *courier, const struct store *store,
			    const char *headers_path)
{
	int ends[2];

	*courier = (struct courier){ .socket = -1 };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno(errno, "--push: cannot make a socket");
	courier->socket = ends[0];

	pid_t pid = fork();

	if (!pid) {
		serve(ends[1], store, headers_path);
		_exit(0);
	}
	cleanup_close(&ends[1]);
	if (pid < 0)
		return error_errno(errno, "--push: cannot start a process");
	courier->pid = pid;

	struct post_reply reply = await_reply(courier, true);

	return reply.outcome == POST_ACCEPTED ? NULL : error_new("%s", reply.reason);
}

struct post_reply courier_post(const struct courier *courier, const char *query,
			       const struct buffer *body)
{
	struct request request = { strlen(query), body->count };

	return await_reply(courier, send_all(courier->socket, &request, sizeof(request)) &&
					    send_all(courier->socket, query, request.query_bytes) &&
					    send_all(courier->socket, body->items, body->count));
}

void courier_interrupt(const struct courier *courier)
{
	shutdown(courier->socket, SHUT_RDWR);
}

/* Without CAP_KILL the child is left to end by itself, when its request does. */
void courier_stop(struct courier *courier)
{
	if (courier->pid && !waitpid(courier->pid, NULL, WNOHANG) && !kill(courier->pid, SIGKILL))
		waitpid(courier->pid, NULL, 0);
	cleanup_close(&courier->socket);
	courier->pid = 0;
}
