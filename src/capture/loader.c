#include "capture/loader.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/thread.h"

struct share {
	const struct bpf_object_skeleton *skeleton;
	const struct bpf_object_open_opts *opening;
	bool *takes; /* for each of the skeleton's programs */
	struct bpf_object *object;
	int failure;
};

static int use_maps(struct bpf_object *object, const struct bpf_object *owner)
{
	struct bpf_map *map = NULL;
	const struct bpf_map *made;
	int failure = 0;

	/* Both were opened from the same bytes, so their maps are in the same order. */
	bpf_object__for_each_map(made, owner)
	{
		map = bpf_object__next_map(object, map);
		failure = failure ?: -bpf_map__reuse_fd(map, bpf_map__fd(made));
	}
	return failure;
}

static struct bpf_program *program_in(const struct share *share, int index)
{
	return bpf_object__find_program_by_name(share->object, share->skeleton->progs[index].name);
}

static void *load_share(void *argument)
{
	struct share *share = argument;
	const struct bpf_object_skeleton *skeleton = share->skeleton;

	share->object = bpf_object__open_mem(skeleton->data, skeleton->data_sz, share->opening);
	if (!share->object) {
		share->failure = errno;
		return NULL;
	}
	for (int i = 0; i < skeleton->prog_cnt; i++)
		bpf_program__set_autoload(program_in(share, i), share->takes[i]);
	share->failure =
		use_maps(share->object, *skeleton->obj) ?: -bpf_object__load(share->object);
	return NULL;
}

static bool is_listed(const char *const *names, const char *name)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

int loader_load(struct loader *loader, struct bpf_object_skeleton *skeleton,
		struct bpf_object_open_opts opening, const char *const *second)
{
	int count = skeleton->prog_cnt;
	autofree bool *takes = xcalloc((size_t)LOADER_SHARES * count, sizeof(*takes));
	struct share shares[LOADER_SHARES] = { { skeleton, &opening, .takes = takes },
					       { skeleton, &opening, .takes = takes + count } };
	pthread_t thread;

	opening.object_name = skeleton->name;
	for (int i = 0; i < count; i++) {
		struct bpf_program *program = *skeleton->progs[i].prog;

		shares[is_listed(second, skeleton->progs[i].name)].takes[i] =
			bpf_program__autoload(program);
		bpf_program__set_autoload(program, false);
	}
	if (bpf_object__load_skeleton(skeleton))
		return errno;

	struct error *no_thread = thread_start(&thread, "offcpu-load", load_share, &shares[1]);

	load_share(&shares[0]);
	if (no_thread)
		load_share(&shares[1]);
	else
		pthread_join(thread, NULL);
	error_free(no_thread);
	for (int share = 0; share < LOADER_SHARES; share++) {
		loader->shares[share] = shares[share].object;
		for (int i = 0; i < count && shares[share].object; i++)
			if (shares[share].takes[i])
				*skeleton->progs[i].prog = program_in(&shares[share], i);
	}
	return shares[0].failure ?: shares[1].failure;
}

void loader_free(struct loader *loader)
{
	for (int share = 0; share < LOADER_SHARES; share++)
		bpf_object__close(take(loader->shares[share]));
}
