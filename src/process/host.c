#include "process/host.h"

#include <sys/uio.h>

static bool read_memory(const struct runtime_host *interface, uint64_t address, void *to,
			size_t bytes)
{
	struct iovec here = { to, bytes };
	struct iovec there = { (void *)address, bytes }; // NOLINT(performance-no-int-to-ptr)

	return process_vm_readv(interface->tid, &here, 1, &there, 1, 0) == (ssize_t)bytes;
}

static bool read_function(const struct runtime_host *interface, const struct managed_frame *frame,
			  uint64_t address, void *to, size_t bytes)
{
	const struct host *host = (const struct host *)interface;

	return copies_read(host->copies, host->pid, frame, address, to, bytes) ||
	       read_memory(interface, address, to, bytes);
}

static bool find_claimed(const struct runtime_host *interface, const struct runtime *runtime,
			 struct loaded_file *found)
{
	const struct host *host = (const struct host *)interface;

	vec_each(mapping, &host->mappings->all) {
		struct module *module = mapping->module;

		if (module && module->claimant == runtime) {
			*found = (struct loaded_file){ &module->file, &module->image,
						       mapping->bias };
			return true;
		}
	}
	return false;
}

static bool find_file(const struct runtime_host *interface, const char *text,
		      struct loaded_file *found)
{
	const struct host *host = (const struct host *)interface;

	vec_each(mapping, &host->mappings->all) {
		struct module *module = mapping->module;

		if (module && module->source && strstr(module->info.path, text)) {
			*found = (struct loaded_file){ &module->file, &module->image,
						       mapping->bias };
			return true;
		}
	}
	return false;
}

static int open_tmp(struct runtime_host *interface)
{
	struct host *host = (struct host *)interface;

	if (!host->tmp)
		host->tmp = root_open_tmp(&host->pool->roots, interface->tid);
	return host->tmp ? root_descriptor(host->tmp) : -1;
}

static bool charge(struct runtime_host *interface, uint64_t bytes)
{
	return module_charge(((struct host *)interface)->generated, bytes, NEED_STACKS_OR_NAMES);
}

void host_init(struct host *host, pid_t pid, struct file_pool *pool, const struct copies *copies,
	       const struct mappings *mappings)
{
	*host = (struct host){
		.interface = { .read = read_memory,
			       .read_function = read_function,
			       .find_claimed = find_claimed,
			       .find_file = find_file,
			       .open_tmp = open_tmp,
			       .charge = charge },
		.pid = pid,
		.pool = pool,
		.copies = copies,
		.mappings = mappings,
		.published = -1,
	};
}

bool host_keep_published(struct host *host, int fd)
{
	autoclose int offered = fd;

	if (host->published >= 0 || offered < 0 ||
	    !budget_pin(&host->pool->budget, NEED_STACKS_OR_NAMES))
		return false;
	host->published = take_fd(&offered);
	return true;
}

void host_close(struct host *host)
{
	root_release(&host->pool->roots, take(host->tmp));
	if (host->published >= 0)
		budget_unpin(&host->pool->budget);
	cleanup_close(&host->published);
}
