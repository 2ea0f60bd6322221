#include "target/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_SIGNAL_BASE 128
#define EXEC_PATIENCE_MS 1000

/* If offcpu dies first, the gate closes and the command never runs. */
__attribute__((noreturn)) static void run_child(int gate, char **command, const struct user *user)
{
	int code = user ? user_become(user) : 0;
	char go;

	send(gate, &code, sizeof(code), MSG_NOSIGNAL);
	if (code || TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(EXIT_OWN_ERROR);
	execvp(command[0], command);
	code = errno;
	send(gate, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* The child sends an errno, or 0, once it is set up, and another if its exec fails. */
static int receive_code(int gate)
{
	int code;

	return TEMP_FAILURE_RETRY(recv(gate, &code, sizeof(code), MSG_WAITALL)) == sizeof(code)
		       ? code
		       : 0;
}

struct error *launch_hold(struct launch *launch, char **command, const struct user *user)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno(errno, "cannot start %s", command[0]);

	autoclose int ours = ends[0], theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_errno(errno, "cannot start %s", command[0]);
	if (!pid) {
		close(ours);
		run_child(theirs, command, user);
	}
	close(take_fd(&theirs));
	/* Were SIGCHLD ignored, the kernel would discard the command's status. */
	signal(SIGCHLD, SIG_DFL);
	*launch = (struct launch){ .pid = pid, .gate = take_fd(&ours), .name = command[0] };

	int code = receive_code(launch->gate);

	if (!code || !user)
		return NULL;
	launch_cancel(launch);
	return error_hint(error_errno(code, "--user: cannot become %s", user->name),
			  "That needs root, or CAP_SETUID and CAP_SETGID.");
}

static bool reap(struct launch *launch, int flags)
{
	int status = 0;

	if (launch->pid && TEMP_FAILURE_RETRY(waitpid(launch->pid, &status, flags))) {
		launch->pid = 0;
		launch->status = WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status)
						     : WEXITSTATUS(status);
	}
	return !launch->pid;
}

static struct error *await_exec(struct launch *launch, int timeout_ms)
{
	struct pollfd answer = { .fd = launch->gate, .events = POLLIN };

	if (!launch->released || launch->gate < 0 || poll(&answer, 1, timeout_ms) <= 0)
		return NULL;

	autoclose int gate = take_fd(&launch->gate);
	int code = receive_code(gate);

	if (!code)
		return NULL;
	reap(launch, 0);
	return error_hint(error_errno(code, "cannot run %s", launch->name),
			  code == ENOENT ? "Check its name and PATH; sudo sets a PATH of its own."
					 : "Check that it is a program, with execute permission.");
}

struct error *launch_release(struct launch *launch)
{
	send(launch->gate, "", 1, MSG_NOSIGNAL);
	launch->released = true;
	return await_exec(launch, EXEC_PATIENCE_MS);
}

struct error *launch_exec_error(struct launch *launch)
{
	return await_exec(launch, 0);
}

void launch_cancel(struct launch *launch)
{
	if (launch->pid && !launch->released) {
		cleanup_close(&launch->gate);
		reap(launch, 0);
	}
}

bool launch_has_exited(struct launch *launch)
{
	return reap(launch, WNOHANG);
}
