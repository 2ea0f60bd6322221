/* Spells out the paths and addresses that the BPF programs found. */
#pragma once

#include "capture/capture.h"

/* For anything but a futex. The caller frees it. */
char *object_name(const struct object_record *found, struct capture *capture);
