/* Keeps room in BPF's map of descriptions for the programs that are running. */
#pragma once

#include "process/spaces.h"

/* A full map first loses the programs that no process runs. False if it is still full. */
bool descriptions_add(int map, struct spaces *spaces, uint32_t program,
		      const struct managed_description *description);
