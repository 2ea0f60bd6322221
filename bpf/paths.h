/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Works out a file's path once, and leaves it in a map for user space to fetch. */
#pragma once

#include "bpf/maps.h"
#include "bpf/object.h"
#include "vmlinux/objects.h"

#define PATHS_KEPT 2048
#define NAME_BYTES 256

struct path_walk {
	struct stored_path path;
	char slack[NAME_BYTES]; /* for the verifier, which bounds offset and length apart */
	__u64 dentry, mount, root_dentry, root_mount;
	__u64 new_key; /* set if `path` has yet to be stored */
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, PATHS_KEPT);
	__type(key, __u64);
	__type(value, struct stored_path);
} paths SEC(".maps");

#define CONTAINER_OF(address, type, field) \
	((type *)((__u64)(address)-bpf_core_field_offset(type, field)))

/* Goes up by one directory or one mount. Returns whether there is further to go. */
__noinline int path_step(struct path_walk *walk)
{
	if (!walk)
		return false;

	struct dentry *dentry = (void *)walk->dentry, *parent = BPF_CORE_READ(dentry, d_parent);
	struct mount *mount = (void *)walk->mount, *outer = BPF_CORE_READ(mount, mnt_parent);
	bool tops_mount = dentry == BPF_CORE_READ(mount, mnt.mnt_root);
	__u64 at = walk->path.bytes;

	if ((walk->dentry == walk->root_dentry && walk->mount == walk->root_mount) ||
	    (tops_mount && outer == mount)) {
		walk->path.reached_root = true;
		return false;
	}
	if (tops_mount) {
		walk->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = (__u64)outer;
		return true;
	}
	barrier_var(at);
	if (at >= PATH_BYTES)
		return false;

	long bytes = bpf_probe_read_kernel_str((char *)walk->path.names + at, NAME_BYTES,
					       BPF_CORE_READ(dentry, d_name.name));

	if (bytes <= 0 || at + bytes > PATH_BYTES)
		return false;
	walk->path.bytes = at + bytes;
	walk->dentry = (__u64)parent;
	/* A file that is in no directory, such as a memfd, is its own parent. */
	walk->path.reached_root = parent == dentry;
	return parent != dentry;
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* Returns the path's key. It changes when the file is renamed, or its dentry is used again. */
__noinline __u64 find_path(struct path_walk *walk, __u64 task_at, __u64 file_at)
{
	struct fs_struct *fs = BPF_CORE_READ((struct task_struct *)task_at, fs);
	struct file *file = (void *)file_at;
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);

	if (!walk)
		return 0;
	walk->dentry = (__u64)dentry;
	walk->mount = (__u64)CONTAINER_OF(BPF_CORE_READ(file, f_path.mnt), struct mount, mnt);
	walk->root_dentry = (__u64)BPF_CORE_READ(fs, root.dentry);
	walk->root_mount = (__u64)CONTAINER_OF(BPF_CORE_READ(fs, root.mnt), struct mount, mnt);

	__u64 key = mix(mix(mix(0, walk->dentry), walk->mount), walk->root_dentry);

	key = mix(key, BPF_CORE_READ(dentry, d_name.hash_len));
	key = mix(key, BPF_CORE_READ(dentry, d_parent, d_name.hash_len));
	key = mix(key, BPF_CORE_READ(file, f_inode, i_ino));
	key = mix(key, BPF_CORE_READ(file, f_inode, i_generation));
	if (bpf_map_lookup_elem(&paths, &key))
		return key;
	walk->path.bytes = walk->path.reached_root = 0;
	for (int step = 0; step < PATH_MAX_STEPS && path_step(walk); step++)
		continue;
	walk->new_key = key;
	return key;
}

/* Not part of find_path: in older kernels a global function's argument cannot go into a map. */
static __always_inline void store_path(struct path_walk *walk)
{
	if (walk->new_key)
		bpf_map_update_elem(&paths, &walk->new_key, &walk->path, BPF_NOEXIST);
	walk->new_key = 0;
}
