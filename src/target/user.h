/* The user on whose behalf offcpu runs as root. */
#pragma once

/* Under sudo, makes the invoking user the owner of a file that was just created. */
void user_give_to_invoker(int fd);
