/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The kernel's types, with only the fields that the BPF programs read. Order and offsets mean
 * nothing here: libbpf looks each field up in the running kernel's BTF. A field that only some
 * kernels have is read in bpf/kernel.h, behind a test.
 */
#pragma once

#include "vmlinux/uapi.h"

#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define TASK_NEW 0x800
#define TASK_RTLOCK_WAIT 0x1000
#define TASK_FROZEN 0x8000

#define PF_KTHREAD 0x00200000
#define PERF_SAMPLE_TIME 0x4

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next, *prev;
};

enum bpf_features {
	BPF_FEAT_RDONLY_CAST_TO_VOID
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct mm_struct {
	unsigned long start_stack;
	unsigned long arg_start;
	unsigned long arg_end;
	struct file *exe_file;
};

struct perf_sample_data {
	__u64 sample_flags;
	__u64 time;
};

struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
	struct cgroup *cgroup;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup {
	struct cgroup_root *root;
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
	__u64 throttled_clock_task_time;
	__u64 throttled_clock_pelt_time;
	__u64 throttled_clock_self_time;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

#ifdef OFFCPU_x86_64
struct thread_struct {
	unsigned long fsbase;
};
#else
struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

struct thread_info {
	__u64 preempt_count;
};

struct pt_regs {
	__s32 syscallno;
};
#endif

typedef struct {
	unsigned long sig[1];
} sigset_t;

struct sigpending {
	sigset_t signal;
};

struct signal_struct {
	struct sigpending shared_pending;
};

struct restart_block {
	struct {
		__u32 *uaddr;
		__u32 val, flags;
	} futex;
};

struct task_struct {
#ifndef OFFCPU_x86_64
	struct thread_info thread_info;
#endif
	unsigned int __state;
	void *stack;
	unsigned int flags;
	int on_cpu;
	int exit_state;
	unsigned int in_execve : 1;
	unsigned int in_iowait : 1;
	unsigned int frozen : 1;
	int pid;
	int tgid;
	__u64 start_time;
	__u64 self_exec_id;
	char comm[16];
	struct sched_entity se;
	struct mm_struct *mm;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	int *clear_child_tid;
	struct css_set *cgroups;
	struct list_head children, sibling;
	struct files_struct *files;
	struct fs_struct *fs;
	struct restart_block restart_block;
	struct signal_struct *signal;
	struct sigpending pending;
	sigset_t blocked;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop
