#include "process/module_set.h"

#include <inttypes.h>
#include <sys/auxv.h>

#include "base/hash.h"
#include "base/text.h"

struct member {
	struct module module;
	bool marked;
	const struct mapped_file *origin; /* the known file that it reads; NULL once forgotten */
	char *key;			  /* NULL unless it is in `shared` */
	UT_hash_handle hh;
};

struct file_numbers {
	uint64_t device;
	uint64_t inode;
};

/* One file on disk. Those with the same build ID and size share a module. */
struct known_file {
	struct file_numbers numbers;
	struct mapped_file *file;
	struct module *module;
	bool marked;
	bool is_listed;		/* in `known` */
	uint64_t idle_since_ns; /* 0 while it is in use */
	UT_hash_handle hh;
};

static struct member *member_of(struct module *module)
{
	return (struct member *)module;
}

void module_set_init(struct module_set *modules, size_t descriptors, uint64_t bytes)
{
	*modules = (struct module_set){ 0 };
	file_pool_init(&modules->pool, descriptors, bytes);
}

static struct module *add_module(struct module_set *modules, const char *path)
{
	struct member *member = xcalloc(1, sizeof(*member));

	module_init(&member->module, &modules->pool, ++modules->last_id, path);
	vec_push(&modules->all, member);
	return &member->module;
}

struct module *module_set_add_generated(struct module_set *modules)
{
	struct module *module = add_module(modules, "[generated]");

	module->info.generated = true;
	return module;
}

static struct module *find_shared(struct module_set *modules, const char *key)
{
	struct member *member;

	HASH_FIND_STR(modules->shared, key, member);
	return member ? &member->module : NULL;
}

static struct module *share(struct module_set *modules, struct module *module, const char *key)
{
	struct member *member = member_of(module);

	member->key = xstrdup(key);
	HASH_ADD_KEYPTR(hh, modules->shared, member->key, strlen(key), member);
	return module;
}

static void unshare_module(struct module_set *modules, struct module *module)
{
	struct member *member = member_of(module);

	if (member->key && modules->shared)
		HASH_DEL(modules->shared, member);
	free(take(member->key));
}

/* Code that cannot be read: its places are offsets in the file, and have no names. */
static struct module *opaque_module(struct module_set *modules, const char *path)
{
	autofree char *key = xasprintf("opaque %s", path);

	return find_shared(modules, key) ?: share(modules, add_module(modules, path), key);
}

static bool is_readable(struct mapped_file *file)
{
	autoclose int fd = mapped_file_borrow(file);

	return fd >= 0;
}

/* NULL unless the file is ELF. */
static struct module *elf_module(struct module_set *modules, struct mapped_file *file,
				 const char *path)
{
	autoclose int fd = mapped_file_borrow(file);
	autofree char *key = NULL;
	struct module *module;
	struct image image;

	if (fd < 0 || !image_read(&image, fd))
		return NULL;
	/* Stripping keeps the build ID, so the size tells the copy with symbols from the other. */
	key = xasprintf("%s %" PRIu64, image.build_id, mapped_file_bytes(file));
	module = find_shared(modules, key);
	if (module && is_readable(module->source)) {
		image_free(&image);
		return module;
	}
	if (module)
		unshare_module(modules, module);
	module = add_module(modules, path);
	module_attach(module, file, &image);
	member_of(module)->origin = file;
	modules->has_grown = true;
	return image.build_id[0] ? share(modules, module, key) : module;
}

/* The kernel gives every 64-bit process the same vDSO, so ours stands for theirs. */
static struct module *vdso_module(struct module_set *modules, const char *path)
{
	const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct module *module = find_shared(modules, path);
	struct mapped_file *file;

	if (module || !own)
		return module;
	file = mapped_file_from_memory(&modules->pool, own,
				       own->e_shoff + own->e_shnum * sizeof(Elf64_Shdr));
	module = file ? elf_module(modules, file, path) : NULL;
	mapped_file_release(file);
	if (!module)
		return NULL;
	member_of(module)->origin = NULL;
	unshare_module(modules, module);
	return share(modules, module, path);
}

static void unlist_file(struct module_set *modules, struct known_file *known)
{
	if (known->is_listed && modules->known)
		HASH_DEL(modules->known, known);
	known->is_listed = false;
}

static void forget_file(struct module_set *modules, struct known_file *known)
{
	if (member_of(known->module)->origin == known->file)
		member_of(known->module)->origin = NULL;
	unlist_file(modules, known);
	mapped_file_release(known->file);
	free(known);
}

/* NULL unless the mapped file can be read, and is ELF. */
static struct known_file *find_file(struct module_set *modules, struct file_view *view,
				    const struct mapping_info *info)
{
	struct file_numbers numbers;
	struct known_file *known;
	struct module *module;
	struct mapped_file *file;

	memset(&numbers, 0, sizeof(numbers));
	numbers.device = info->device;
	numbers.inode = info->inode;
	HASH_FIND(hh, modules->known, &numbers, sizeof(numbers), known);
	if (known && mapped_file_backs(known->file, view, info))
		return known;
	file = mapped_file_open(&modules->pool, view, info);
	module = file ? elf_module(modules, file, info->path) : NULL;
	if (!module) {
		mapped_file_release(file);
		return NULL;
	}
	if (known)
		unlist_file(modules, known);
	known = xmalloc(sizeof(*known));
	*known = (struct known_file){
		.numbers = numbers, .file = file, .module = module, .is_listed = true
	};
	vec_push(&modules->files, known);
	HASH_ADD(hh, modules->known, numbers, sizeof(numbers), known);
	return known;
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

struct mapping module_set_resolve(struct module_set *modules, struct file_view *view,
				  const struct mapping_info *info)
{
	struct mapping mapping = { .start = info->start, .end = info->end };
	uint64_t offset = info->inode ? info->file_offset : 0;

	if (info->inode)
		mapping.file = find_file(modules, view, info);
	else if (!strcmp(info->path, "[vdso]") && info->start > UINT32_MAX)
		mapping.module = vdso_module(modules, info->path);
	if (mapping.file) {
		mapping.module = mapping.file->module;
		mapping.file->idle_since_ns = 0;
	}
	if (!mapping.module && is_plain_memory(info->path))
		return mapping;
	if (!mapping.module)
		mapping.module = opaque_module(modules, info->path);
	mapping.bias = info->start - image_mapping_address(&mapping.module->image, offset,
							   info->end - info->start);
	return mapping;
}

static void free_member(struct module_set *modules, struct member *member)
{
	unshare_module(modules, &member->module);
	module_destroy(&member->module);
	free(member);
}

void module_set_mark(struct module *module)
{
	if (module)
		member_of(module)->marked = true;
}

void module_set_mark_mapping(const struct mapping *mapping)
{
	module_set_mark(mapping->module);
	if (mapping->file)
		mapping->file->marked = true;
}

static int compare_last_use(const void *left, const void *right)
{
	const struct known_file *const *a = left, *const *b = right;

	return COMPARE((*b)->idle_since_ns ?: UINT64_MAX, (*a)->idle_since_ns ?: UINT64_MAX);
}

/* For a file that no process maps. Takes what keeping it costs out of `room_bytes`. */
static bool is_worth_keeping(struct known_file *known, uint64_t now_ns, uint64_t *room_bytes)
{
	uint64_t bytes = member_of(known->module)->marked ? 0 : module_bytes(known->module);

	if (!known->is_listed || now_ns - known->idle_since_ns >= MODULE_IDLE_NS ||
	    bytes > *room_bytes || mapped_file_is_gone(known->file))
		return false;
	*room_bytes -= bytes;
	return true;
}

static void sweep_files(struct module_set *modules, uint64_t now_ns)
{
	/* Only new modules push idle ones out, so a build keeps its compiler, however large. */
	uint64_t room_bytes =
		modules->has_grown ? budget_idle_bytes(&modules->pool.budget) : UINT64_MAX;
	size_t kept = 0;

	modules->has_grown = false;
	vec_each(known, &modules->files)
		(*known)->idle_since_ns = (*known)->marked ? 0 : (*known)->idle_since_ns ?: now_ns;
	vec_sort(&modules->files, compare_last_use);
	vec_each(known, &modules->files) {
		if ((*known)->marked || is_worth_keeping(*known, now_ns, &room_bytes))
			modules->files.items[kept++] = *known;
		else
			forget_file(modules, *known);
	}
	modules->files.count = kept;
}

/* A module that outlives the file it was first read from must not keep that file's mount busy. */
static void keep_module_of(struct known_file *known)
{
	struct member *member = member_of(known->module);

	member->marked = true;
	if (!member->origin && !member->module.holds && is_readable(known->file)) {
		module_replace_source(known->module, known->file);
		member->origin = known->file;
	}
}

void module_set_sweep(struct module_set *modules, uint64_t now_ns)
{
	size_t kept = 0;

	sweep_files(modules, now_ns);
	vec_each(known, &modules->files) {
		(*known)->marked = false;
		keep_module_of(*known);
	}
	vec_each(member, &modules->all) {
		if (!(*member)->marked && !(*member)->module.holds) {
			free_member(modules, *member);
			continue;
		}
		(*member)->marked = false;
		modules->all.items[kept++] = *member;
	}
	modules->all.count = kept;
}

void module_set_free(struct module_set *modules)
{
	vec_each(known, &modules->files)
		forget_file(modules, *known);
	vec_free(&modules->files);
	vec_each(member, &modules->all)
		free_member(modules, *member);
	vec_free(&modules->all);
	file_pool_free(&modules->pool);
}
