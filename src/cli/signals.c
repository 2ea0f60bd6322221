#include "cli/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct error *signals_open(int *fd)
{
	static const int taken[] = { SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD };
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&set, taken[i]);
	/* Under nohup, a hang-up stays ignored. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	*fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return *fd < 0 ? error_errno(errno, "cannot watch for signals") : NULL;
}

/* A terminal signals the whole group, but tells only the session's leader of a hang-up. */
static void pass_on(const struct signalfd_siginfo *info, pid_t command)
{
	bool from_terminal = info->ssi_code == SI_KERNEL;

	if (!from_terminal && (pid_t)info->ssi_pid != command)
		kill(command, (int)info->ssi_signo);
	if (from_terminal && info->ssi_signo == SIGHUP && getsid(0) == getpid()) {
		kill(command, SIGHUP);
		kill(command, SIGCONT);
	}
}

bool signals_wait(int fd, uint64_t timeout_ns, const struct launch *launch)
{
	struct timespec timeout = { (time_t)(timeout_ns / NS_PER_S),
				    (long)(timeout_ns % NS_PER_S) };
	struct signalfd_siginfo info;
	bool stop = false;

	if (ppoll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, &timeout, NULL) <= 0)
		return false;
	while (read(fd, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;

		if (number == SIGCHLD)
			continue;
		if (launch->pid)
			pass_on(&info, launch->pid);
		stop |= number == SIGINT || number == SIGTERM ||
			(!launch->pid && (number == SIGHUP || number == SIGQUIT));
	}
	return stop;
}
