#include "deliver/store.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"

#define PREFIX "OTEL_EXPORTER_OTLP_"
#define OTLP_PATH "/v1development/profiles"
#define UTF8_BOM "\xef\xbb\xbf"
#define DEFAULT_TIMEOUT_MS 10000
#define MAX_TIMEOUT_MS 3600000
#define MAX_FILE_BYTES (4 * MIB)

/* The variable for profiles comes before the one for all signals. An empty one counts as unset. */
static const char *setting(const char *name)
{
	autofree char *own = xasprintf(PREFIX "PROFILES_%s", name);
	autofree char *shared = xasprintf(PREFIX "%s", name);
	const char *value = getenv(own);

	if (!value || !*value)
		value = getenv(shared);
	return value && *value ? value : NULL;
}

static char *trim(char *text)
{
	for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]);)
		text[--end] = 0;
	return text + strspn(text, " \t");
}

struct error *store_init(struct store *store, const char *given)
{
	autofree char *copy = xstrdup(given);
	char *url = trim(copy);

	for (char *at = url; isalpha((unsigned char)*at); at++)
		*at = (char)tolower((unsigned char)*at);
	*store = (struct store){ .timeout_ms = DEFAULT_TIMEOUT_MS };
	if (!text_starts(url, "http://") && !text_starts(url, "https://"))
		return error_new("--push: the URL must start with http:// or https://");
	if (strpbrk(url, " \t\r\n"))
		return error_new("--push: the URL holds white space; write a space as %%20");
	/* A password may itself hold a slash, so the host's end cannot be relied on here. */
	if (strchr(url, '@'))
		return error_hint(
			error_new(
				"--push: a user or password in the URL shows in every process list"),
			"Give an Authorization header in --push-headers FILE or in " PREFIX
			"HEADERS. Write any other @ as %%40.");

	const char *host = strstr(url, "//") + 2, *path = host + strcspn(host, "/?#");
	const char *query = path + strcspn(path, "?#");
	autofree char *route = xstrndup(path, (size_t)(query - path));

	if (path == host)
		return error_new("--push: the URL names no host");
	while (text_ends(route, "/"))
		route[strlen(route) - 1] = 0;
	store->name = xstrndup(host, (size_t)(path - host));
	store->is_ingest = text_ends(route, "/ingest");
	store->url = xasprintf("%.*s%s%.*s", (int)(path - url), url, *route ? route : OTLP_PATH,
			       (int)strcspn(query, "#"), query);
	if (!setting("TIMEOUT"))
		return NULL;
	return units_parse_count(PREFIX "TIMEOUT", setting("TIMEOUT"), 1, MAX_TIMEOUT_MS,
				 &store->timeout_ms);
}

void store_free(struct store *store)
{
	free(take(store->url));
	free(take(store->name));
}

/* The path stays out of the message, in case the secret itself was given in its place. */
static struct error *read_file(const char *what, const char *path, char **text)
{
	if (!path)
		return NULL;

	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	*text = fd < 0 ? NULL : io_read_rest(fd, MAX_FILE_BYTES, NULL);
	return *text ? NULL : error_errno(errno, "cannot read the file that %s names", what);
}

static bool decode_percents(char *text)
{
	char *to = text;

	for (const char *at = text; *at; at++, to++) {
		*to = *at;
		if (*at != '%' || !isxdigit((unsigned char)at[1]) ||
		    !isxdigit((unsigned char)at[2]))
			continue;
		*to = (char)strtol((char[]){ at[1], at[2], 0 }, NULL, 16);
		if (!*to)
			return false;
		at += 2;
	}
	*to = 0;
	return true;
}

/* A later header replaces an earlier one of the same name. */
static bool add_header(struct store_secrets *secrets, const char *name, const char *value)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
			return false;
	if (!*name || !*value || strpbrk(value, "\r\n"))
		return false;

	char *header = xasprintf("%s: %s", name, value);

	vec_each(earlier, &secrets->headers) {
		if (!strncasecmp(*earlier, header, strlen(name) + 1)) {
			free(*earlier);
			*earlier = header;
			return true;
		}
	}
	vec_push(&secrets->headers, header);
	return true;
}

struct error *store_read_secrets(struct store_secrets *secrets, const char *path)
{
	autofree char *list = xstrdup(setting("HEADERS") ?: "");
	autofree char *lines = NULL;
	char *rest = list;

	for (int number = 1; rest; number++) {
		char *value = strsep(&rest, ","), *name = trim(strsep(&value, "="));

		if ((*name || value) &&
		    !(value && decode_percents(value) && add_header(secrets, name, trim(value))))
			return error_new(PREFIX "HEADERS: item %d is not of the form NAME=VALUE",
					 number);
	}
	TRY(read_file("--push-headers", path, &lines));
	rest = lines && text_starts(lines, UTF8_BOM) ? lines + strlen(UTF8_BOM) : lines;
	for (int number = 1; rest; number++) {
		char *value = strsep(&rest, "\n"), *name = trim(strsep(&value, ":"));

		if ((*name || value) && *name != '#' &&
		    !(value && add_header(secrets, name, trim(value))))
			return error_new("--push-headers: line %d is not of the form NAME: VALUE",
					 number);
	}
	TRY(read_file(PREFIX "CERTIFICATE", setting("CERTIFICATE"), &secrets->authorities));
	TRY(read_file(PREFIX "CLIENT_CERTIFICATE", setting("CLIENT_CERTIFICATE"),
		      &secrets->certificate));
	return read_file(PREFIX "CLIENT_KEY", setting("CLIENT_KEY"), &secrets->key);
}

/* The last word is what counts in "Bearer TOKEN". */
bool store_is_secret(const struct store_secrets *secrets, const char *text)
{
	vec_each(header, &secrets->headers)
		if (strstr(text, strrchr(*header, ' ') + 1))
			return true;
	return false;
}
