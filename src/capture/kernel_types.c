#include "capture/kernel_types.h"

#include <bpf/btf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/io.h"

struct excerpt {
	const struct btf *kernel;
	struct btf *btf;
	uint32_t *ids; /* by the kernel's id; 0 until the type is copied */
	bool failed;
};

/* libbpf gives no other way to change a type. The pointer holds until another is added. */
static struct btf_type *added_type(struct excerpt *excerpt, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(excerpt->btf, id);
}

/* Copies a type with all that lies within it. No relocation follows a pointer, so all are void. */
static uint32_t copy_type(struct excerpt *excerpt, uint32_t kernel_id)
{
	const struct btf_type *type = btf__type_by_id(excerpt->kernel, kernel_id);

	if (!kernel_id || btf_is_func_proto(type) || excerpt->ids[kernel_id])
		return excerpt->ids[kernel_id];

	int id = btf__add_type(excerpt->btf, excerpt->kernel, type);
	uint32_t inner;

	if (id < 0) {
		excerpt->failed = true;
		return 0;
	}
	excerpt->ids[kernel_id] = id;
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++) {
			inner = copy_type(excerpt, btf_members(type)[i].type);
			btf_members(added_type(excerpt, id))[i].type = inner;
		}
	} else if (btf_is_array(type)) {
		inner = copy_type(excerpt, btf_array(type)->type);
		btf_array(added_type(excerpt, id))->type = inner;
		inner = copy_type(excerpt, btf_array(type)->index_type);
		btf_array(added_type(excerpt, id))->index_type = inner;
	} else if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type)) {
		inner = btf_is_ptr(type) ? 0 : copy_type(excerpt, type->type);
		added_type(excerpt, id)->type = inner;
	}
	return id;
}

/* The name by which a relocation finds a type, without any "___flavour". Its length, or 0. */
static size_t relocated_name(const struct btf *btf, uint32_t id, const char **name)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	if (!btf_is_composite(type) && !btf_is_any_enum(type) && !btf_is_typedef(type))
		return 0;
	*name = btf__name_by_offset(btf, type->name_off);

	const char *flavour = strstr(*name, "___");

	return flavour ? (size_t)(flavour - *name) : strlen(*name);
}

int kernel_types_open(const struct btf *kernel, const struct btf *programs)
{
	/* Unix sockets can be a module, and libbpf looks in modules only when it has the whole. */
	if (btf__find_by_name_kind(kernel, "unix_sock", BTF_KIND_STRUCT) < 0)
		return -1;

	autofree uint32_t *ids = xcalloc(btf__type_cnt(kernel), sizeof(*ids));
	struct excerpt excerpt = { kernel, btf__new_empty(), ids, false };
	cleanup(intern_free) struct intern wanted = { 0 };
	const char *name;
	size_t length;

	if (!excerpt.btf)
		return -1;
	for (uint32_t id = 1; id < btf__type_cnt(programs); id++)
		if ((length = relocated_name(programs, id, &name)))
			intern_add(&wanted, name, length);
	for (uint32_t id = 1, count = btf__type_cnt(kernel); id < count; id++)
		if ((length = relocated_name(kernel, id, &name)) &&
		    intern_find(&wanted, name, length) != INTERN_NONE)
			copy_type(&excerpt, id);

	uint32_t bytes;
	const void *data = excerpt.failed ? NULL : btf__raw_data(excerpt.btf, &bytes);
	int fd = data ? memfd_create("offcpu-types", MFD_CLOEXEC) : -1;

	if (fd >= 0 && !io_write_at(fd, data, bytes, 0)) {
		close(fd);
		fd = -1;
	}
	btf__free(excerpt.btf);
	return fd;
}
