/*
 * Where one output goes. A file takes the place of an earlier one only once it is complete, and a
 * symbolic link at its name is replaced, never followed.
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct destination {
	char *path;
	const char *name; /* the end of the path */
	int directory;	  /* held from the check on, so that the path cannot be redirected; or -1 */
	int stream;	  /* stdout, a pipe or a device, which is written as it is; or -1 */
};

/* A file that is being written. */
struct staged_output {
	FILE *out;
	const struct destination *destination;
	char *name;
	char *temporary;
};

/* Checks that the path can be written. Free it even after an error. */
must_check struct error *destination_open(struct destination *destination, const char *path);
/*
 * Makes `now` a copy of `first`, in the directory to which the path leads at present. Free it even
 * after an error.
 */
must_check struct error *destination_reopen(struct destination *now,
					    const struct destination *first);
/* Gives it another name in the same directory. */
void destination_rename(struct destination *destination, const char *name);
void destination_free(struct destination *destination);
bool destination_is_same(const struct destination *a, const struct destination *b);

/* Starts a file that will be called `name`, in the destination's directory. */
must_check struct error *staged_open(struct staged_output *staged,
				     const struct destination *destination, const char *name,
				     mode_t mode);
/* Puts the file in place, or, after an error, removes it. Returns the first error. */
must_check struct error *staged_close(struct staged_output *staged, struct error *error);

/* Makes a private file that has its name from the start. An earlier one becomes NAME.old. */
must_check struct error *destination_create(const struct destination *destination, const char *name,
					    int *fd);
/* Ends destination_is_growing for the file, even if other descriptors keep it open. */
void destination_mark_grown(int fd);
/* Checks that NAME.old can be replaced. */
must_check struct error *destination_check_old(const struct destination *destination);
/* True while another run holds a file of this name from destination_create. */
bool destination_is_growing(const struct destination *destination, const char *name);
/* Whether `name` is the file that is open as `fd`. */
bool destination_names(const struct destination *destination, const char *name, int fd);
void destination_remove_if_empty(const struct destination *destination, const char *name);
/* A private file without a name. */
must_check struct error *destination_create_scratch(int *fd);
