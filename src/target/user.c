#include "target/user.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

/* The largest number is no id: to the kernel it means "leave unchanged". */
static bool parse_id(const char *text, unsigned int *id)
{
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return false;

	unsigned long long number = strtoull(text, &end, 10);

	*id = (unsigned int)number;
	return !*end && number < UINT_MAX;
}

#ifdef OFFCPU_STATIC

/* glibc's own look-ups load the host's NSS modules, which crash under another version of glibc. */
#define KNOWN_USERS "is in /etc/passwd; this static build reads no other source"

/* By name, or by uid if that is NULL. */
static const struct passwd *find_entry(const char *name, uid_t uid)
{
	FILE *file = fopen("/etc/passwd", "re");
	const struct passwd *entry;

	if (!file)
		return NULL;
	while ((entry = fgetpwent(file)))
		if (name ? !strcmp(entry->pw_name, name) : entry->pw_uid == uid)
			break;
	fclose(file);
	return entry;
}

static bool list_groups(struct user *user)
{
	FILE *file = fopen("/etc/group", "re");
	int count = 0;

	user->groups[count++] = user->gid;
	for (const struct group *group; file && (group = fgetgrent(file));)
		for (char **member = group->gr_mem; *member && count < user->group_count; member++)
			if (group->gr_gid != user->gid && !strcmp(*member, user->name))
				user->groups[count++] = group->gr_gid;
	user->group_count = count;
	return file ? !fclose(file) : errno == ENOENT;
}

#else

#define KNOWN_USERS "`getent passwd` knows"

static const struct passwd *find_entry(const char *name, uid_t uid)
{
	return name ? getpwnam(name) : getpwuid(uid);
}

static bool list_groups(struct user *user)
{
	return getgrouplist(user->name, user->gid, user->groups, &user->group_count) >= 0;
}

#endif

struct error *user_find(const char *text, struct user *user)
{
	const struct passwd *entry = find_entry(text, 0);
	uid_t uid;

	if (!entry && parse_id(text, &uid))
		entry = find_entry(NULL, uid);
	if (!entry)
		return error_hint(error_new("--user: there is no user '%s'", text),
				  "Give a name or a uid that " KNOWN_USERS ".");
	*user = (struct user){ .name = xstrdup(entry->pw_name),
			       .home = xstrdup(entry->pw_dir),
			       .uid = entry->pw_uid,
			       .gid = entry->pw_gid,
			       .groups = calloc(NGROUPS_MAX, sizeof(gid_t)),
			       .group_count = NGROUPS_MAX };
	if (!user->groups)
		alloc_failed();
	if (!list_groups(user))
		return error_new("--user: cannot list the groups of %s", user->name);
	return NULL;
}

static void drop_push_credentials(void)
{
	unsetenv("OTEL_EXPORTER_OTLP_HEADERS");
	unsetenv("OTEL_EXPORTER_OTLP_PROFILES_HEADERS");
}

int user_become(const struct user *user)
{
	/* Naming oneself needs no privilege, though setgroups would. */
	bool is_self = user->uid && user->uid == getuid() && user->gid == getgid();

	if (user->uid != geteuid())
		drop_push_credentials();
	if ((!is_self && setgroups((size_t)user->group_count, user->groups)) ||
	    setresgid(user->gid, user->gid, user->gid) ||
	    setresuid(user->uid, user->uid, user->uid) || setenv("HOME", user->home, 1) ||
	    setenv("USER", user->name, 1) || setenv("LOGNAME", user->name, 1))
		return errno;
	return 0;
}

void user_free(struct user *user)
{
	free(take(user->name));
	free(take(user->home));
	free(take(user->groups));
}

bool user_is_trusted(uid_t uid)
{
	uid_t invoker;

	return !uid || uid == geteuid() ||
	       (parse_id(secure_getenv("SUDO_UID"), &invoker) && uid == invoker);
}

void user_give_to_invoker(int fd)
{
	uid_t uid;
	gid_t gid;

	/* Some file systems have no owners, and the file is no worse for that. */
	if (!geteuid() && parse_id(secure_getenv("SUDO_UID"), &uid))
		(void)!fchown(fd, uid, parse_id(secure_getenv("SUDO_GID"), &gid) ? gid : (gid_t)-1);
}
