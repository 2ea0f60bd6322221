/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds what a blocked task waits on, from its system call. Nearly every function here and in the
 * files below is global, so that the verifier checks it once, and takes kernel addresses as
 * numbers.
 */
#pragma once

#include "bpf/futex.h"
#include "bpf/sets.h"
#include "bpf/stacks.h"

#define F_SETLKW 7
#define F_OFD_SETLKW 38
#define P_PID 1
#define MAX_CHILDREN 64

/* Too large for the BPF stack. */
struct object_search {
	struct object_record object;
	struct call call;
	struct set_search set;
	struct path_walk walk;
	__u64 task;
	__u64 regs;
	__u64 state;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct object_search);
} searches SEC(".maps");

__noinline __u64 file_of(__u64 task_at, __u32 descriptor)
{
	struct fdtable *table = BPF_CORE_READ((struct task_struct *)task_at, files, fdt);

	if (descriptor >= BPF_CORE_READ(table, max_fds))
		return 0;
	return READ_AT(__u64, BPF_CORE_READ(table, fd) + descriptor);
}

static __always_inline __u32 file_kind(struct inode *inode)
{
	__u64 magic = BPF_CORE_READ(inode, i_sb, s_magic);
	__u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	__u32 major = BPF_CORE_READ(inode, i_rdev) >> MINOR_BITS;

	if (magic == ANON_INODE_FS_MAGIC || magic == PID_FS_MAGIC)
		return FOUND_ANONYMOUS;
	if (type == S_IFIFO)
		return magic == PIPEFS_MAGIC ? FOUND_PIPE : FOUND_FIFO;
	if (type != S_IFCHR)
		return FOUND_FILE;
	/* Consoles and serial lines, /dev/tty and /dev/ptmx, and /dev/pts. */
	return major == 4 || major == 5 || major == 136 ? FOUND_TERMINAL : FOUND_DEVICE;
}

__noinline int describe_file(struct object_search *search, __u64 file_at)
{
	struct file *file = (void *)file_at;
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	if (!search || !inode)
		return 0;

	struct object_record *object = &search->object;

	if ((BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFSOCK)
		return describe_socket(object, (__u64)sock_of(file));
	object->kind = file_kind(inode);
	if (object->kind == FOUND_ANONYMOUS) {
		bpf_probe_read_kernel_str(object->text, UNIX_PATH_BYTES,
					  BPF_CORE_READ(file, f_path.dentry, d_name.name));
		return 0;
	}
	object->file.inode = BPF_CORE_READ(inode, i_ino);
	object->file.device = BPF_CORE_READ(inode, i_sb, s_dev);
	if (object->kind != FOUND_PIPE && object->kind != FOUND_TERMINAL)
		object->file.path = find_path(&search->walk, search->task, file_at);
	return 0;
}

/* For a call on one descriptor. */
__noinline int describe_descriptor(struct object_search *search, __u32 descriptor, __u32 flags)
{
	if (!search)
		return 0;

	__u64 file = file_of(search->task, descriptor);
	struct sock *sock = sock_of((void *)file);

	if (sock &&
	    (flags & CALL_WRITES ? BPF_CORE_READ(sock, sk_sndtimeo)
				 : BPF_CORE_READ(sock, sk_rcvtimeo)) != MAX_SCHEDULE_TIMEOUT)
		flags |= CALL_HAS_LIMIT;
	search->object.head.flags |= flags;
	/* A child that closes its pipe by exiting also sends a signal. */
	if (file_events(file) & (flags & CALL_WRITES ? POLLOUT : POLLIN))
		search->object.head.flags &= ~CALL_INTERRUPTED;
	return describe_file(search, file);
}

__noinline int describe_set(struct object_search *search)
{
	if (!search)
		return 0;

	struct object_record *object = &search->object;
	struct set_search *set = &search->set;

	set->claim = set->members = set->depth = set->last_file = 0;
	if (search->call.kind == ON_EPOLL)
		search_epoll(set, file_of(search->task, search->call.argument[0]));
	else
		search_poll(set, search->task, search->regs);
	if (!set->claim && set->members != 1)
		return 0;
	describe_file(search, set->file);
	/* To poll one connection is to wait for it, unless TCP shows that no reply is due. */
	if (!set->claim && object->kind == FOUND_PEER &&
	    (search->call.kind == ON_EPOLL || is_tcp(sock_of((void *)set->file))))
		object->kind = FOUND_NOTHING;
	if (set->claim == CLAIM_READY)
		object->head.flags &= ~CALL_INTERRUPTED;
	if (set->wanted & POLLOUT &&
	    (!(set->wanted & POLLIN) ||
	     (set->claim == CLAIM_READY && file_events(set->file) == POLLOUT)))
		object->head.flags |= CALL_WRITES;
	return 0;
}

/* `wanted` is a pid in the parent's namespace, whose level is given; or not positive for any. */
__noinline int is_awaited(__u64 child_at, int wanted, __u64 level)
{
	struct task_struct *child = (void *)child_at;
	struct upid *upid = upid_at(BPF_CORE_READ(child, thread_pid), level);

	return wanted > 0 ? BPF_CORE_READ(upid, nr) == wanted : BPF_CORE_READ(child, exit_state);
}

/* The child that the call names, or else one that has exited, or the only one. */
__noinline int describe_child(struct object_search *search, int wanted)
{
	if (!search)
		return 0;

	struct task_struct *task = (void *)search->task;
	__u64 level = BPF_CORE_READ(task, thread_pid, level);
	__u64 head = search->task + bpf_core_field_offset(struct task_struct, children);
	struct list_head *link = BPF_CORE_READ(task, children.next);
	bool is_only = wanted <= 0 && link == BPF_CORE_READ(task, children.prev);
	int seen = 0;

	search->object.kind = FOUND_CHILD;
	for (; (__u64)link != head; link = BPF_CORE_READ(link, next)) {
		if (is_awaited((__u64)CONTAINER_OF(link, struct task_struct, sibling), wanted,
			       level) |
		    is_only)
			break;
		if (++seen == MAX_CHILDREN)
			return 0;
	}
	if ((__u64)link != head)
		identify(&search->object.child, CONTAINER_OF(link, struct task_struct, sibling));
	return 0;
}

static __always_inline struct futex_call futex_call_of(const struct call *call)
{
	return (struct futex_call){ call->argument[0], call->argument[1], call->argument[2] };
}

static __always_inline void describe_futex(struct object_search *search, struct task_struct *task)
{
	struct object_record *object = &search->object;
	__u32 operation = search->call.argument[1] & OPERATION_MASK;

	object->futex.call = futex_call_of(&search->call);
	object->futex.space = BPF_CORE_READ(task, self_exec_id);
	if (operation == OPERATION_WAIT || operation == OPERATION_WAIT_BITSET ||
	    operation == OPERATION_WAIT_REQUEUE_PI || futex_inherits_priority(&object->futex.call))
		object->kind = FOUND_FUTEX;
	else
		object->head.flags = 0;
}

/* Fills in all of the object but its head and time, from the task, the registers and the state. */
__noinline int describe_object(struct object_search *search)
{
	if (!search)
		return 0;

	struct object_record *object = &search->object;
	struct task_struct *task = (void *)search->task;
	__u64 *argument = search->call.argument;

	__builtin_memset(object->text, 0, sizeof(object->text));
	object->kind = FOUND_NOTHING;
	object->head.type = RECORD_OBJECT;
	object->head.flags = 0;
	if (search->state != STATE_SLEEPING && search->state != STATE_UNINTERRUPTIBLE)
		return 0;
	read_call(&search->call, search->task, search->regs);
	object->head.flags = (search->call.has_limit ? CALL_HAS_LIMIT : 0) |
			     (has_signal(task) ? CALL_INTERRUPTED : 0);
	switch (search->call.kind) {
	case ON_DESCRIPTOR:
		return describe_descriptor(search, argument[0], 0);
	case ON_SENDFILE:
		if (search->state == STATE_UNINTERRUPTIBLE)
			return describe_descriptor(search, argument[1], 0);
		return describe_descriptor(search, argument[0], CALL_WRITES);
	case ON_WRITING:
		return describe_descriptor(search, argument[0], CALL_WRITES);
	case ON_FCNTL:
		if ((int)argument[1] != F_SETLKW && (int)argument[1] != F_OFD_SETLKW)
			return describe_descriptor(search, argument[0], 0);
		return describe_descriptor(search, argument[0], CALL_LOCKS_FILE);
	case ON_FLOCK:
		return describe_descriptor(search, argument[0], CALL_LOCKS_FILE);
	case ON_EPOLL:
	case ON_POLL:
		return describe_set(search);
	case ON_WAIT4:
		return describe_child(search, argument[0]);
	case ON_WAITID:
		return describe_child(search, (int)argument[0] == P_PID ? argument[1] : 0);
	case ON_FUTEX:
		describe_futex(search, task);
		return 0;
	default:
		return 0;
	}
}

/* The owner of the futex that the current task waits for, or 0. */
__noinline int read_futex_owner(__u64 task_at, __u64 regs)
{
	__u32 words[FUTEX_OWNER_WORDS];
	struct call call = { 0 };

	read_call(&call, task_at, regs);

	struct futex_call futex = futex_call_of(&call);

	if (call.kind != ON_FUTEX ||
	    bpf_probe_read_user(words, sizeof(words), (void *)futex.address))
		return 0;
	return futex_owner(&futex, words);
}

/* A copy through memory makes a plain number of a pointer that the verifier follows. */
static __always_inline __u64 as_number(const void *pointer)
{
	return READ_AT(__u64, &pointer);
}

static __always_inline __u64 regs_address(struct task_struct *task)
{
	return as_number((void *)bpf_task_pt_regs(task));
}

static __always_inline void find_object(struct object_search *search, struct thread *thread,
					struct task_struct *task, __u32 state, __u64 start_ns)
{
	search->task = as_number(task);
	search->regs = regs_address(task);
	search->state = state;
	search->object.head = thread->head;
	search->object.wait_start_ns = start_ns;
	describe_object(search);
	store_path(&search->walk);
}

/* For the kept wait that the task has just ended. Only the current task's memory can be read. */
static __always_inline void emit_object(void *ctx, struct cpu_state *cpu, struct thread *thread,
					struct task_struct *task, bool is_current)
{
	__u32 zero = 0;
	struct object_search *search = bpf_map_lookup_elem(&searches, &zero);

	if (!search || cpu->resuming_state == STATE_RUNNABLE)
		return;
	find_object(search, thread, task, cpu->resuming_state, cpu->resuming_start_ns);
	if (search->object.kind == FOUND_FUTEX)
		search->object.futex.owner = is_current
						     ? read_futex_owner(search->task, search->regs)
						     : thread->futex_owner;
	emit(ctx, &search->object, sizeof(search->object));
}
