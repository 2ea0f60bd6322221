/* The longest stalls in words. */
#pragma once

#include "export/section.h"

void stall_prose_tell(const struct teller *teller, section_list *sections);
