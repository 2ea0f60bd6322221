/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tells which side of a connection a socket is, and whether it awaits a reply. */
#pragma once

#include <bpf/bpf_endian.h>

#include "bpf/maps.h"
#include "bpf/object.h"
#include "vmlinux/objects.h"

/* An acknowledgement this many ticks after the last data answers a keep-alive probe instead. */
#define LATEST_ACK_TICKS 500

#define COMMON(sock, field) BPF_CORE_READ(sock, __sk_common.field)
#define TCP(sock, field) BPF_CORE_READ((struct tcp_sock *)(sock), field)

/* NULL unless the file is a socket, which points back to it. */
static __always_inline struct sock *sock_of(struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);

	return socket && BPF_CORE_READ(socket, file) == file ? BPF_CORE_READ(socket, sk) : NULL;
}

static __always_inline bool is_inet(__u32 family)
{
	return family == AF_INET || family == AF_INET6;
}

static __always_inline bool is_tcp(struct sock *sock)
{
	return is_inet(COMMON(sock, skc_family)) && BPF_CORE_READ(sock, sk_protocol) == IPPROTO_TCP;
}

/*
 * An accepted socket has its listener's backlog. That can be 0 too, but only the side that
 * connected counts its SYN as an acknowledged byte.
 */
__noinline int was_accepted(__u64 sock_at)
{
	struct sock *sock = (void *)sock_at;

	if (BPF_CORE_READ(sock, sk_max_ack_backlog))
		return true;
	return is_tcp(sock) && COMMON(sock, skc_state) == TCP_ESTABLISHED &&
	       TCP(sock, bytes_acked) + (TCP(sock, snd_nxt) - TCP(sock, snd_una)) ==
		       TCP(sock, bytes_sent) - TCP(sock, bytes_retrans);
}

/* Whether this side opened the connection, and was the last to send. */
__noinline int awaits_reply(__u64 sock_at)
{
	struct sock *sock = (void *)sock_at;
	__u32 state = COMMON(sock, skc_state);

	if (was_accepted(sock_at) || !is_tcp(sock))
		return false;
	if (state != TCP_ESTABLISHED && state != TCP_FIN_WAIT1 && state != TCP_FIN_WAIT2)
		return state == TCP_SYN_SENT;
	if (TCP(sock, snd_una) != TCP(sock, write_seq))
		return true;

	__u32 sent = TCP(sock, lsndtime);
	__s32 lead = sent - BPF_CORE_READ((struct inet_connection_sock *)sock, icsk_ack.lrcvtime);

	if (!TCP(sock, bytes_sent) || lead < 0)
		return false;
	/*
	 * Both times are in ticks, and a whole exchange can fit in one. snd_wl1 is where the peer's
	 * last segment began: if it ended there too, it only acknowledged what this side sent.
	 */
	return lead > 0 || (TCP(sock, snd_wl1) == TCP(sock, rcv_nxt) &&
			    TCP(sock, rcv_tstamp) - sent < LATEST_ACK_TICKS);
}

/* POLLIN and POLLOUT, as poll would give them. */
__noinline int socket_events(__u64 sock_at)
{
	struct sock *sock = (void *)sock_at;
	int room = BPF_CORE_READ(sock, sk_sndbuf), events = 0;

	if (BPF_CORE_READ(sock, sk_err))
		return POLLIN | POLLOUT;
	if (BPF_CORE_READ(sock, sk_receive_queue.qlen) | BPF_CORE_READ(sock, sk_ack_backlog) |
	    (BPF_CORE_READ(sock, sk_shutdown) & RCV_SHUTDOWN))
		events = POLLIN;
	if (COMMON(sock, skc_state) == TCP_ESTABLISHED &&
	    BPF_CORE_READ(sock, sk_wmem_queued) < room - (room >> 2) &&
	    BPF_CORE_READ(sock, sk_wmem_alloc.refs.counter) < room >> 1)
		events |= POLLOUT;
	return events;
}

static __always_inline __u32 inet_kind(struct sock *sock)
{
	if (COMMON(sock, skc_state) == TCP_LISTEN)
		return FOUND_LISTENER;
	if (COMMON(sock, skc_dport))
		return was_accepted((__u64)sock) ? FOUND_CLIENT : FOUND_PEER;
	/* A datagram socket serves others if the program chose its port. */
	return BPF_CORE_READ_BITFIELD_PROBED(sock, sk_userlocks) & SOCK_BINDPORT_LOCK
		       ? FOUND_LISTENER
		       : FOUND_SOCKET;
}

static __always_inline void describe_inet(struct object_record *object, struct sock *sock)
{
	struct sock_common *common = &sock->__sk_common;
	bool remote = (object->kind = inet_kind(sock)) == FOUND_PEER;

	object->inet.port = remote ? bpf_ntohs(COMMON(sock, skc_dport)) : COMMON(sock, skc_num);
	if (object->family == AF_INET)
		*(__be32 *)object->inet.address =
			remote ? COMMON(sock, skc_daddr) : COMMON(sock, skc_rcv_saddr);
	else if (bpf_core_field_exists(common->skc_v6_daddr) && remote)
		bpf_core_read(object->inet.address, 16, &common->skc_v6_daddr);
	else if (bpf_core_field_exists(common->skc_v6_daddr))
		bpf_core_read(object->inet.address, 16, &common->skc_v6_rcv_saddr);
}

static __always_inline void describe_unix(struct object_record *object, struct sock *sock)
{
	struct sock *peer = BPF_CORE_READ((struct unix_sock *)sock, peer);
	struct unix_address *own = BPF_CORE_READ((struct unix_sock *)sock, addr);
	struct unix_address *named = BPF_CORE_READ((struct unix_sock *)peer, addr);

	if (!own && !named) {
		object->kind = peer ? FOUND_SOCKET_PAIR : FOUND_SOCKET;
		object->file.inode = BPF_CORE_READ(peer, sk_socket, file, f_inode, i_ino);
		return;
	}
	object->kind = FOUND_PEER;
	/* An accepted socket shares its listener's address. */
	if (own && (!named || BPF_CORE_READ(own, refcnt.refs.counter) > 1)) {
		object->kind = peer ? FOUND_CLIENT : FOUND_LISTENER;
		named = own;
	}

	__u64 bytes = BPF_CORE_READ(named, len) - sizeof(short);

	barrier_var(bytes);
	if (bytes <= UNIX_PATH_BYTES)
		bpf_probe_read_kernel(object->text, bytes,
				      (void *)named + sizeof(short) +
					      bpf_core_field_offset(struct unix_address, name));
}

__noinline int describe_socket(struct object_record *object, __u64 sock_at)
{
	struct sock *sock = (void *)sock_at;

	if (!object)
		return 0;
	object->kind = FOUND_SOCKET;
	object->family = COMMON(sock, skc_family);
	if (is_inet(object->family))
		describe_inet(object, sock);
	else if (object->family == AF_UNIX && bpf_core_type_exists(struct unix_sock))
		describe_unix(object, sock);
	return 0;
}
