/*
 * Programs copy their code into huge pages at the same address, and its file then no longer backs
 * it. The file's other segments are still mapped beside it, and say which file it may be.
 */
#pragma once

#include "process/module_set.h"
#include "process/proc_maps.h"

/* Finds the part of `copy` whose every byte is that of a neighbouring file's code. */
bool moved_text_find(struct mapping *found, const struct mapping *copy,
		     const struct proc_maps *maps, struct module_set *modules,
		     struct file_view *view);
