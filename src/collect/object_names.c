#include "collect/object_names.h"

#include <arpa/inet.h>

static char *path_name(const struct object_record *found, struct capture *capture)
{
	struct stored_path path;
	struct buffer name = { 0 };

	if (!capture_path(capture, found->file.path, &path) || path.bytes > PATH_BYTES)
		return xstrdup("unknown file");
	if (!path.reached_root)
		buffer_add(&name, "…", strlen("…"));
	for (size_t end = path.bytes; end;) {
		const char *before = memrchr(path.names, '\0', end - 1);
		size_t start = before ? (size_t)(before + 1 - path.names) : 0;

		buffer_add(&name, "/", 1);
		buffer_add(&name, path.names + start, end - 1 - start);
		end = start;
	}
	if (!name.count)
		buffer_add(&name, "/", 1);
	buffer_add(&name, "", 1);
	return (char *)name.items;
}

static char *inet_name(const struct object_record *found)
{
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address;

	memcpy(&address, found->inet.address, sizeof(address));
	if (found->family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&address))
		return xasprintf("[%s]:%u", inet_ntop(AF_INET6, &address, text, sizeof(text)),
				 found->inet.port);
	inet_ntop(AF_INET, address.s6_addr + (found->family == AF_INET6 ? 12 : 0), text,
		  sizeof(text));
	return xasprintf("%s:%u", text, found->inet.port);
}

/* An abstract address starts with a NUL, which is written as @ by custom. */
static char *unix_name(const struct object_record *found)
{
	return found->text[0] ? xstrndup(found->text, UNIX_PATH_BYTES)
			      : xasprintf("@%.*s", UNIX_PATH_BYTES - 1, found->text + 1);
}

/* The kernel calls an eventfd "[eventfd]". pidfs gives its files no name. */
static char *anonymous_name(const struct object_record *found)
{
	const char *name = found->text + (found->text[0] == '[');

	if (!*name || *name == '/')
		return xstrdup("pidfd");
	return xstrndup(name, MIN(strcspn(name, "]"), UNIX_PATH_BYTES));
}

char *object_name(const struct object_record *found, struct capture *capture)
{
	switch (found->kind) {
	case FOUND_FILE:
	case FOUND_DEVICE:
	case FOUND_FIFO:
		return path_name(found, capture);
	case FOUND_PEER:
	case FOUND_CLIENT:
	case FOUND_LISTENER:
		return found->family == AF_UNIX ? unix_name(found) : inet_name(found);
	case FOUND_ANONYMOUS:
		return anonymous_name(found);
	case FOUND_TERMINAL:
		return xstrdup("terminal");
	case FOUND_PIPE:
		return xstrdup("pipe");
	case FOUND_SOCKET_PAIR:
		return xstrdup("socket pair");
	case FOUND_CHILD:
		return xstrdup("a child");
	default:
		return xstrdup(found->family == AF_NETLINK ? "netlink socket" : "socket");
	}
}
