/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* As vmlinux.h, for the things that a thread can wait on: files, sockets, pipes and their sets. */
#pragma once

#include "vmlinux/vmlinux.h"

#define S_IFMT 0170000
#define S_IFIFO 0010000
#define S_IFCHR 0020000
#define S_IFSOCK 0140000
#define PIPEFS_MAGIC 0x50495045
#define ANON_INODE_FS_MAGIC 0x09041934
#define PID_FS_MAGIC 0x50494446
#define MINOR_BITS 20

#define POLLIN 0x1
#define POLLOUT 0x4

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define IPPROTO_TCP 6
#define IPPROTO_MPTCP 262
#define TCP_ESTABLISHED 1
#define TCP_SYN_SENT 2
#define TCP_FIN_WAIT1 4
#define TCP_FIN_WAIT2 5
#define TCP_LISTEN 10
#define RCV_SHUTDOWN 1
#define SOCK_BINDPORT_LOCK 8
#define MAX_SCHEDULE_TIMEOUT 0x7fffffffffffffffL

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
	__u32 i_rdev;
	__u32 i_generation;
	struct super_block *i_sb;
};

struct qstr {
	__u64 hash_len;
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fs_struct {
	struct path root;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct pipe_inode_info {
	unsigned int head, tail, max_usage, readers, writers;
};

struct eventfd_ctx {
	__u64 count;
};

struct timerfd_ctx {
	__u64 ticks;
};

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sk_buff_head {
	__u32 qlen;
};

typedef struct {
	int counter;
} atomic_t;

typedef struct refcount_struct {
	atomic_t refs;
} refcount_t;

struct sock {
	struct sock_common __sk_common;
	struct sk_buff_head sk_receive_queue;
	refcount_t sk_wmem_alloc;
	int sk_err, sk_sndbuf, sk_wmem_queued;
	__u32 sk_ack_backlog, sk_max_ack_backlog;
	__u16 sk_protocol;
	__u8 sk_shutdown, sk_userlocks;
	long sk_rcvtimeo, sk_sndtimeo;
	struct socket *sk_socket;
};

struct socket {
	struct file *file;
	struct sock *sk;
};

struct inet_connection_sock {
	struct {
		__u32 lrcvtime;
	} icsk_ack;
};

struct tcp_sock {
	__u32 lsndtime, rcv_tstamp, rcv_nxt, snd_nxt, snd_una, snd_wl1, write_seq;
	__u64 bytes_acked, bytes_sent, bytes_retrans;
};

struct unix_address {
	refcount_t refcnt;
	int len;
	struct sockaddr_un {
		char sun_path[108];
	} name[1];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct rb_node {
	struct rb_node *rb_right, *rb_left;
};

struct eventpoll {
	struct list_head rdllist;
	struct rb_root_cached {
		struct rb_root {
			struct rb_node *rb_node;
		} rb_root;
	} rbr;
};

struct epitem {
	struct rb_node rbn;
	struct list_head rdllink;
	struct epoll_filefd {
		struct file *file;
	} ffd;
	struct epoll_event {
		__u32 events;
	} event;
};

struct poll_table_entry {
	struct file *filp;
	__u32 key;
	struct wait_queue_entry {
		void *private;
		struct list_head entry;
	} wait;
};

struct poll_table_page {
	struct poll_table_page *next;
	struct poll_table_entry *entry;
	struct poll_table_entry entries[0];
};

struct poll_wqueues {
	struct poll_table_page *table;
	struct task_struct *polling_task;
	int inline_index;
	struct poll_table_entry inline_entries[1];
};

#pragma clang attribute pop
