/* One HTTP request to a backend on the loopback address. */
#pragma once

#include <arpa/inet.h>
#include <unistd.h>

#include "workload.h"

/* `before_reading`, unless it is NULL, does the waiting. */
static inline void ask(long port, void (*before_reading)(int fd))
{
	static const char request[] = "GET / HTTP/1.0\r\n\r\n";
	struct sockaddr_in peer = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char reply[512];

	MUST(connect(fd, (struct sockaddr *)&peer, sizeof(peer)) == 0);
	MUST(write(fd, request, sizeof(request) - 1) > 0);
	if (before_reading)
		before_reading(fd);
	MUST(read(fd, reply, sizeof(reply)) > 0);
	close(fd);
}
