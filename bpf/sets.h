/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Picks the descriptor that a wait in epoll_wait, poll or select was for. */
#pragma once

#include "bpf/calls.h"
#include "bpf/paths.h"
#include "bpf/sockets.h"

#define SET_MAX_MEMBERS 256
#define TREE_MAX_DEPTH 32
#define NAME_EVENTFD 0x6466746e6576655bULL /* "[eventfd" */
#define NAME_TIMERFD 0x646672656d69745bULL /* "[timerfd" */
/* The frames of poll and select lie within this much of the top of the kernel's stack. */
#define STACK_SEARCH_BYTES 4096
#define STACK_SEARCH_WORDS 16

/* How good a claim a member has to be the object. */
enum claim {
	CLAIM_NONE,
	CLAIM_AWAITS_REPLY,
	CLAIM_READY,
};

struct set_search {
	__u64 file; /* the best so far */
	__u32 wanted;
	__u32 claim;
	__u32 members;
	__u64 last_file;
	__u64 next, end, page;		    /* poll's entries */
	__u64 depth, nodes[TREE_MAX_DEPTH]; /* epoll's subtrees that are still to be visited */
};

/* As socket_events, for any file. 0 for kinds whose state is not known here. */
__noinline int file_events(__u64 file_at)
{
	struct file *file = (void *)file_at;
	struct sock *sock = sock_of(file);
	void *private = BPF_CORE_READ(file, private_data);
	struct pipe_inode_info *pipe = private;

	if (sock)
		return socket_events((__u64)sock);
	if ((BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) == S_IFIFO) {
		__u32 used = BPF_CORE_READ(pipe, head) - BPF_CORE_READ(pipe, tail);

		if (!BPF_CORE_READ(pipe, writers) || !BPF_CORE_READ(pipe, readers))
			return POLLIN | POLLOUT;
		return (used ? POLLIN : 0) | (used < BPF_CORE_READ(pipe, max_usage) ? POLLOUT : 0);
	}
	if (BPF_CORE_READ(file, f_inode, i_sb, s_magic) != ANON_INODE_FS_MAGIC)
		return 0;

	__u64 name = READ_AT(__u64, BPF_CORE_READ(file, f_path.dentry, d_name.name));

	if (name == NAME_EVENTFD && bpf_core_type_exists(struct eventfd_ctx))
		return BPF_CORE_READ((struct eventfd_ctx *)private, count) ? POLLIN : 0;
	if (name == NAME_TIMERFD && bpf_core_type_exists(struct timerfd_ctx))
		return BPF_CORE_READ((struct timerfd_ctx *)private, ticks) ? POLLIN : 0;
	return 0;
}

static __always_inline void add_member(struct set_search *search, struct file *file, __u32 wanted,
				       bool is_ready)
{
	struct sock *sock = sock_of(file);

	search->members++;
	search->last_file = (__u64)file;
	if (is_ready)
		search->claim = CLAIM_READY;
	else if (search->claim)
		return;
	else if (sock && wanted & (POLLIN | POLLOUT) && awaits_reply((__u64)sock))
		search->claim = CLAIM_AWAITS_REPLY;
	search->file = (__u64)file;
	search->wanted = wanted;
}

static __always_inline void push_node(struct set_search *search, struct rb_node *node)
{
	__u64 depth = search->depth;

	barrier_var(depth);
	if (node && depth < TREE_MAX_DEPTH) {
		search->nodes[depth] = (__u64)node;
		search->depth = depth + 1;
	}
}

/* Visits one member. Returns whether to go on. */
__noinline int epoll_step(struct set_search *search)
{
	if (!search)
		return false;

	__u64 top = search->depth - 1;

	barrier_var(top);
	if (top >= TREE_MAX_DEPTH)
		return false;

	struct rb_node *node = (void *)search->nodes[top];
	struct epitem *item = CONTAINER_OF(node, struct epitem, rbn);

	search->depth = top;
	push_node(search, BPF_CORE_READ(node, rb_left));
	push_node(search, BPF_CORE_READ(node, rb_right));
	add_member(search, BPF_CORE_READ(item, ffd.file), BPF_CORE_READ(item, event.events), false);
	return !search->claim;
}

__noinline int search_epoll(struct set_search *search, __u64 file_at)
{
	struct eventpoll *set = BPF_CORE_READ((struct file *)file_at, private_data);
	struct list_head *first = BPF_CORE_READ(set, rdllist.next);

	if (!search || !first)
		return 0;
	if ((__u64)first != (__u64)set + bpf_core_field_offset(struct eventpoll, rdllist)) {
		struct epitem *item = CONTAINER_OF(first, struct epitem, rdllink);

		add_member(search, BPF_CORE_READ(item, ffd.file), BPF_CORE_READ(item, event.events),
			   true);
		return 0;
	}
	push_node(search, BPF_CORE_READ(set, rbr.rb_root.rb_node));
	for (int i = 0; i < SET_MAX_MEMBERS && epoll_step(search); i++)
		continue;
	return 0;
}

#define INLINE_ENTRIES(table) \
	((__u64)(table) + bpf_core_field_offset(struct poll_wqueues, inline_entries))

/* An earlier call may have left a table on the stack, but its entries are in no queue. */
__noinline int is_live_table(__u64 table)
{
	struct poll_table_entry *entry = (void *)INLINE_ENTRIES(table);
	struct list_head *link = BPF_CORE_READ(entry, wait.entry.next, prev);

	return (__u64)BPF_CORE_READ(entry, wait.private) == table &&
	       (__u64)link == (__u64)entry + bpf_core_field_offset(entry->wait.entry);
}

/* Looks at a few words of the kernel's stack for poll's table, which points to its task. */
__noinline __u64 find_table_at(__u64 address, __u64 task_at)
{
	__u64 words[STACK_SEARCH_WORDS];

	bpf_probe_read_kernel(words, sizeof(words), (void *)address);
	for (int i = 0; i < STACK_SEARCH_WORDS; i++) {
		__u64 table =
			(__u64)CONTAINER_OF(address + i * 8, struct poll_wqueues, polling_task);

		if (words[i] == task_at && is_live_table(table))
			return table;
	}
	return 0;
}

/* As epoll_step. */
__noinline int poll_step(struct set_search *search)
{
	if (!search)
		return false;
	if (search->next >= search->end) {
		struct poll_table_page *page = (void *)search->page;

		search->next = (__u64)page + bpf_core_field_offset(struct poll_table_page, entries);
		search->end = (__u64)BPF_CORE_READ(page, entry);
		search->page = (__u64)BPF_CORE_READ(page, next);
		return page != NULL;
	}

	struct poll_table_entry *entry = (void *)search->next;
	struct file *file = BPF_CORE_READ(entry, filp);
	__u32 wanted = BPF_CORE_READ(entry, key);

	search->next += bpf_core_type_size(struct poll_table_entry);
	/* A terminal has an entry for each direction. */
	if ((__u64)file == search->last_file)
		return true;
	add_member(search, file, wanted, file_events((__u64)file) & wanted);
	return search->claim != CLAIM_READY;
}

/*
 * The call's own array is in the target's memory, which the iterator cannot read. The kernel's
 * table serves as well, and holds the very files, even if their descriptors have been closed.
 */
__noinline int search_poll(struct set_search *search, __u64 task_at, __u64 regs)
{
	struct poll_wqueues *table = NULL;

	for (int bytes = STACK_SEARCH_WORDS * 8; bytes <= STACK_SEARCH_BYTES && !table;
	     bytes += STACK_SEARCH_WORDS * 8)
		table = (void *)find_table_at(regs - bytes, task_at);
	if (!search || !table)
		return 0;
	search->next = INLINE_ENTRIES(table);
	search->end = search->next + BPF_CORE_READ(table, inline_index) *
					     (__u64)bpf_core_type_size(struct poll_table_entry);
	search->page = (__u64)BPF_CORE_READ(table, table);
	for (int i = 0; i < SET_MAX_MEMBERS && poll_step(search); i++)
		continue;
	return 0;
}
