#include "process/module.h"

#include "base/text.h"

#define DELETED_SUFFIX " (deleted)"

void module_init(struct module *module, struct file_pool *pool, uint64_t id, const char *path)
{
	size_t length = strlen(path);

	if (text_ends(path, DELETED_SUFFIX))
		length -= strlen(DELETED_SUFFIX);
	*module = (struct module){ .info = { .id = id,
					     .path = xstrndup(path, length),
					     .build_id = module->image.build_id },
				   .pool = pool };
}

static struct module *owner_of(struct file *file)
{
	return (struct module *)((char *)file - offsetof(struct module, file));
}

static int borrow(struct file *file)
{
	return mapped_file_borrow(owner_of(file)->source);
}

static int open_related(struct file *file, enum file_side side, const char *path)
{
	return mapped_file_open_related(owner_of(file)->source, side, path);
}

bool module_charge(struct module *module, uint64_t bytes, enum file_need need)
{
	if (!budget_charge(&module->pool->budget, bytes, need))
		return false;
	module->charged_bytes += bytes;
	return true;
}

static bool charge(struct file *file, uint64_t bytes, enum file_need need)
{
	return module_charge(owner_of(file), bytes, need);
}

uint64_t module_bytes(const struct module *module)
{
	return module->charged_bytes + mapped_file_charged_bytes(module->source);
}

void module_replace_source(struct module *module, struct mapped_file *source)
{
	mapped_file_release(module->source);
	module->source = mapped_file_preserve(source);
	module->file.path = mapped_file_path(module->source) ?: module->info.path;
}

void module_attach(struct module *module, struct mapped_file *source, const struct image *image)
{
	module->image = *image;
	module->file = (struct file){ .debuginfod = &module->pool->debuginfod,
				      .borrow = borrow,
				      .open_related = open_related,
				      .charge = charge };
	module_replace_source(module, source);
	module->names.file = module->rules.file = &module->file;
	module->names.image = module->rules.image = &module->image;
}

void module_destroy(struct module *module)
{
	runtimes_free(&module->runtimes);
	file_names_free(&module->names);
	file_rules_free(&module->rules);
	image_free(&module->image);
	mapped_file_release(module->source);
	budget_refund(&module->pool->budget, module->charged_bytes);
	free((char *)module->info.path);
}

const struct module_info *module_info(const struct module *module)
{
	return &module->info;
}

void module_hold(struct module *module)
{
	if (module)
		module->holds++;
}

void module_release(struct module *module)
{
	if (module)
		module->holds--;
}

uint64_t module_name(const struct code_place *place, struct source_names *found)
{
	if (!place->module || !place->module->source)
		return place->address;
	if (place->is_data)
		return file_names_find_lock(&place->module->names, place->address, found);
	return file_names_find(&place->module->names, place->address, found);
}

void module_refresh_generated(struct module *module)
{
	runtimes_refresh(&module->runtimes);
}

void module_name_generated(const struct code_place *place, struct source_names *names)
{
	runtimes_name(&place->module->runtimes, place->address, place->version, names);
}
