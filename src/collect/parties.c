#include "collect/parties.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "bpf/futex.h"
#include "target/proc.h"

#define LOCKS_FRESH_NS (200 * NS_PER_MS)
#define KERNEL_MINOR_BITS 20
/* In one search for the other end of a pipe. */
#define MAX_DESCRIPTORS 1024

static struct party_answer blank_answer(const struct object_request *request)
{
	return (struct party_answer){ .period = request->period,
				      .ticket = request->ticket,
				      .waiter = request->found.head };
}

/* With a `pid`, the task must belong to that process. */
static void name_party(struct party_answer *answer, pid_t id, pid_t pid)
{
	struct proc_task task;

	if (id <= 0 || !proc_read_task(id, &task) || (pid && task.pid != pid))
		return;
	answer->id = id;
	snprintf(answer->name, sizeof(answer->name), "%.*s", COMM_BYTES - 1, task.name);
}

static void find_futex_owner(const struct object_record *found, struct party_answer *answer)
{
	const struct thread_id *waiter = &found->head.thread;
	uint32_t words[FUTEX_OWNER_WORDS];

	if (proc_read_memory((pid_t)waiter->tid, found->futex.call.address, (uint8_t *)words,
			     sizeof(words)) != sizeof(words))
		return;
	answer->inner_tid = futex_owner(&found->futex.call, words);
	if (found->head.inner_tid == waiter->tid)
		name_party(answer, (pid_t)answer->inner_tid, (pid_t)waiter->pid);
}

static const char *read_locks(struct file_locks *locks)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	uint64_t now_ns = now.tv_sec * NS_PER_S + now.tv_nsec;

	if (!locks->text || now_ns - locks->read_ns > LOCKS_FRESH_NS) {
		free(locks->text);
		locks->text = io_read_kernel_text("/proc/locks");
		locks->read_ns = now_ns;
	}
	return locks->text ?: "";
}

/*
 * A line reads "1: FLOCK ADVISORY WRITE 123 fe:00:456 0 EOF". Those who wait for that lock follow
 * it, marked "->". For a waiter that has left, the holder is known only if the file has just one.
 */
static pid_t file_lock_holder(const struct object_record *found, const char *text)
{
	autofree char *file =
		xasprintf(" %02x:%02x:%llu ", found->file.device >> KERNEL_MINOR_BITS,
			  found->file.device & ((1U << KERNEL_MINOR_BITS) - 1), found->file.inode);
	pid_t waiter = (pid_t)found->head.thread.pid, holder = 0;
	bool several = false;

	for (const char *at = text; (at = strstr(at, file)); at++) {
		const char *line = memrchr(text, '\n', at - text) ?: text;
		pid_t pid = (pid_t)strtol(memrchr(line, ' ', at - line) ?: line, NULL, 10);

		if (!memchr(line, '>', at - line)) {
			several |= holder && holder != pid;
			holder = pid;
		} else if (pid == waiter) {
			return holder;
		}
	}
	return several || holder == waiter ? 0 : holder;
}

struct party_answer parties_find_holder(const struct object_request *request,
					struct file_locks *locks)
{
	struct party_answer answer = blank_answer(request);

	if (request->found.kind == FOUND_FUTEX)
		find_futex_owner(&request->found, &answer);
	else
		name_party(&answer, file_lock_holder(&request->found, read_locks(locks)), 0);
	return answer;
}

struct end_search {
	const char *link; /* what the other end's entry in /proc/PID/fd points to */
	mode_t mode;	  /* and the permission that shows its direction */
	int descriptors_left;
};

static bool has_end(struct end_search *search, pid_t pid)
{
	autofree char *path = xasprintf("/proc/%d/fd", pid);
	DIR *folder = pid > 0 && search->descriptors_left > 0 ? opendir(path) : NULL;
	bool found = false;

	if (!folder)
		return false;
	for (struct dirent *entry;
	     !found && search->descriptors_left-- > 0 && (entry = readdir(folder));) {
		char link[64] = { 0 };
		struct stat status;

		found = readlinkat(dirfd(folder), entry->d_name, link, sizeof(link) - 1) > 0 &&
			!strcmp(link, search->link) &&
			!fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
			status.st_mode & search->mode;
	}
	closedir(folder);
	return found;
}

static pid_t child_with_end(struct end_search *search, pid_t pid, pid_t tid, pid_t except)
{
	autofree char *children = io_read_kernel_text("/proc/%d/task/%d/children", pid, tid);
	pid_t child;

	for (char *at = children; at && (child = (pid_t)strtol(at, &at, 10));)
		if (child != except && has_end(search, child))
			return child;
	return 0;
}

/* Pipes are handed down by fork, so the other end is nearly always in a close relative. */
struct party_answer parties_find_other_end(const struct object_request *request)
{
	const struct object_record *found = &request->found;
	struct party_answer answer = blank_answer(request);
	autofree char *link = xasprintf("%s:[%llu]", found->kind == FOUND_PIPE ? "pipe" : "socket",
					found->file.inode);
	struct end_search search = { link, found->head.flags & CALL_WRITES ? S_IRUSR : S_IWUSR,
				     MAX_DESCRIPTORS };
	pid_t pid = (pid_t)found->head.thread.pid;
	struct proc_task task;

	if (!proc_read_task(pid, &task))
		return answer;

	pid_t parent = task.parent_pid;
	pid_t other = child_with_end(&search, pid, (pid_t)found->head.thread.tid, 0)
			      ?: child_with_end(&search, parent, parent, pid);

	if (!other)
		other = has_end(&search, parent) ? parent : has_end(&search, pid) ? pid : 0;
	name_party(&answer, other, 0);
	return answer;
}
