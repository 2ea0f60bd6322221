#include "process/modules.h"

#include <inttypes.h>
#include <sys/auxv.h>

#include "base/text.h"

#define DELETED_SUFFIX " (deleted)"

struct file_numbers {
	uint64_t device;
	uint64_t inode;
};

struct known_file {
	struct file_numbers numbers;
	struct file *file;
	struct module *module;
	UT_hash_handle hh;
};

const struct module_info *module_info(const struct module *module)
{
	return &module->info;
}

void modules_init(struct modules *modules, size_t descriptors)
{
	*modules = (struct modules){ .pool = file_pool_new(descriptors) };
}

static struct module *add_module(struct modules *modules, const char *path)
{
	struct module *module = xcalloc(1, sizeof(*module));
	size_t length = strlen(path);

	if (text_ends(path, DELETED_SUFFIX))
		length -= strlen(DELETED_SUFFIX);
	module->info.path = xstrndup(path, length);
	module->info.build_id = module->image.build_id;
	vec_push(&modules->all, module);
	return module;
}

struct module *modules_add_generated(struct modules *modules)
{
	struct module *module = add_module(modules, "[generated]");

	module->info.generated = true;
	module->jit = jit_new(modules->pool);
	return module;
}

static struct module *find_shared(struct modules *modules, const char *key)
{
	struct module *module;

	HASH_FIND_STR(modules->shared, key, module);
	return module;
}

static struct module *share(struct modules *modules, struct module *module, const char *key)
{
	module->key = xstrdup(key);
	HASH_ADD_KEYPTR(hh, modules->shared, module->key, strlen(key), module);
	return module;
}

static void unshare_module(struct modules *modules, struct module *module)
{
	if (module->key && modules->shared)
		HASH_DEL(modules->shared, module);
	free(take(module->key));
}

/* Code that cannot be read: its places are offsets in the file, and have no names. */
static struct module *opaque_module(struct modules *modules, const char *path)
{
	autofree char *key = xasprintf("opaque %s", path);

	return find_shared(modules, key) ?: share(modules, add_module(modules, path), key);
}

static bool is_readable(struct file *file)
{
	autoclose int fd = file_borrow(file);

	return fd >= 0;
}

/* NULL unless the file is ELF. */
static struct module *elf_module(struct modules *modules, struct file *file, const char *path)
{
	autoclose int fd = file_borrow(file);
	autofree char *key = NULL;
	struct module *module;
	struct image image;

	if (fd < 0 || !image_read(&image, fd))
		return NULL;
	/* Stripping keeps the build ID, so the size tells the copy with symbols from the other. */
	key = xasprintf("%s %" PRIu64, image.build_id, file_bytes(file));
	module = find_shared(modules, key);
	if (module && is_readable(module->file)) {
		image_free(&image);
		return module;
	}
	if (module)
		unshare_module(modules, module);
	module = add_module(modules, path);
	module->file = file_share(file);
	module->image = image;
	return image.build_id[0] ? share(modules, module, key) : module;
}

/* The kernel gives every 64-bit process the same one. */
static struct module *vdso_module(struct modules *modules, const char *path)
{
	const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct module *module = find_shared(modules, path);
	struct file *file;

	if (module || !own)
		return module;
	file = file_from_memory(modules->pool, own,
				own->e_shoff + own->e_shnum * sizeof(Elf64_Shdr));
	module = file ? elf_module(modules, file, path) : NULL;
	file_release(file);
	if (!module)
		return NULL;
	unshare_module(modules, module);
	return share(modules, module, path);
}

static void forget_file(struct modules *modules, struct known_file *known)
{
	HASH_DEL(modules->known, known);
	file_release(known->file);
	free(known);
}

static struct module *file_module(struct modules *modules, struct file_view *view,
				  const struct mapping_info *info)
{
	struct file_numbers numbers;
	struct known_file *known;
	struct module *module;
	struct file *file;

	memset(&numbers, 0, sizeof(numbers));
	numbers.device = info->device;
	numbers.inode = info->inode;
	HASH_FIND(hh, modules->known, &numbers, sizeof(numbers), known);
	if (known && file_backs(known->file, view, info))
		return known->module;
	file = file_open(modules->pool, view, info);
	module = file ? elf_module(modules, file, info->path) : NULL;
	if (!module) {
		file_release(file);
		return NULL;
	}
	if (known)
		forget_file(modules, known);
	known = xmalloc(sizeof(*known));
	*known = (struct known_file){ .numbers = numbers, .file = file, .module = module };
	HASH_ADD(hh, modules->known, numbers, sizeof(numbers), known);
	return module;
}

static bool is_plain_memory(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "[anon",     "[heap]",	 "[stack",
		"/SYSV",  "/dev/zero", "/anon_hugepage", "/memfd:"
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (text_starts(path, prefixes[i]))
			return true;
	}
	return !path[0];
}

struct mapping modules_resolve(struct modules *modules, struct file_view *view,
			       const struct mapping_info *info)
{
	struct mapping mapping = { .start = info->start, .end = info->end };
	uint64_t offset = info->inode ? info->file_offset : 0;

	if (info->inode)
		mapping.module = file_module(modules, view, info);
	else if (!strcmp(info->path, "[vdso]") && info->start > UINT32_MAX)
		mapping.module = vdso_module(modules, info->path);
	if (!mapping.module && is_plain_memory(info->path))
		return mapping;
	if (!mapping.module)
		mapping.module = opaque_module(modules, info->path);
	mapping.bias = info->start - image_mapping_address(&mapping.module->image, offset,
							   info->end - info->start);
	return mapping;
}

static void free_module(struct modules *modules, struct module *module)
{
	unshare_module(modules, module);
	jit_free(module->jit);
	names_free(&module->names);
	rules_free(&module->rules);
	image_free(&module->image);
	file_release(module->file);
	free((char *)module->info.path);
	free(module);
}

void modules_sweep(struct modules *modules)
{
	size_t kept = 0;

	hash_each(known, modules->known) {
		if (!known->module->in_use)
			forget_file(modules, known);
	}
	vec_each(module, &modules->all) {
		if (!(*module)->in_use) {
			free_module(modules, *module);
			continue;
		}
		(*module)->in_use = false;
		modules->all.items[kept++] = *module;
	}
	modules->all.count = kept;
}

void modules_free(struct modules *modules)
{
	modules_sweep(modules);
	vec_free(&modules->all);
	file_pool_free(modules->pool);
}
