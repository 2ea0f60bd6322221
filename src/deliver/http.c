#include "deliver/http.h"

#ifdef OFFCPU_STATIC

struct error *http_open(struct http **http __attribute__((unused)),
			const struct store *store __attribute__((unused)),
			const struct store_secrets *secrets __attribute__((unused)))
{
	return error_hint(error_new("--push is left out of the static build"),
			  "Record to files, and push them with `report` of a full build.");
}

struct post_reply http_post(struct http *http __attribute__((unused)),
			    const char *query __attribute__((unused)),
			    const struct buffer *body __attribute__((unused)))
{
	return (struct post_reply){ .outcome = POST_REFUSED };
}

#else

#include <curl/curl.h>
#include <dlfcn.h>

#include "base/cursor.h"
#include "base/text.h"
#include "export/pprof/protobuf.h"

#define LIBRARY "libcurl.so.4"
#define MAX_ANSWER_BYTES (64 * KIB)

#define CURL_FUNCTIONS(each)                                                                 \
	each(easy_init) each(easy_setopt) each(easy_perform) each(easy_getinfo)              \
		each(easy_strerror) each(slist_append) each(url) each(url_set) each(url_get) \
			each(url_cleanup) each(free)

struct http {
#define DECLARE(name) __typeof__(curl_##name) *(name);
	CURL_FUNCTIONS(DECLARE)
	CURL *handle;
	const struct store *store;
	const struct store_secrets *secrets;
	struct buffer answer;
};

static size_t keep_answer(char *data, size_t size, size_t count, void *context)
{
	struct buffer *answer = context;

	buffer_add(answer, data, MIN(size * count, MAX_ANSWER_BYTES - answer->count));
	return size * count;
}

static CURLcode set_pem(struct http *http, CURLoption option, char *text)
{
	if (!text)
		return CURLE_OK;
	return http->easy_setopt(http->handle, option,
				 &(struct curl_blob){ text, strlen(text), CURL_BLOB_COPY });
}

/* By libcurl's defaults, certificates and host names are verified and no redirect is followed. */
static struct error *configure(struct http *http)
{
	const struct store_secrets *secrets = http->secrets;
	struct curl_slist *headers = http->slist_append(NULL, "Expect:");

	if (http->store->is_ingest) {
		headers = http->slist_append(headers, "Content-Type: application/octet-stream");
	} else {
		headers = http->slist_append(headers, "Content-Type: application/x-protobuf");
		headers = http->slist_append(headers, "Content-Encoding: gzip");
	}
	vec_each(header, &secrets->headers)
		headers = http->slist_append(headers, *header);
	http->easy_setopt(http->handle, CURLOPT_HTTPHEADER, headers);
	http->easy_setopt(http->handle, CURLOPT_USERAGENT, "offcpu/" OFFCPU_VERSION);
	http->easy_setopt(http->handle, CURLOPT_TIMEOUT_MS, (long)http->store->timeout_ms);
	http->easy_setopt(http->handle, CURLOPT_ACCEPT_ENCODING, "gzip");
	http->easy_setopt(http->handle, CURLOPT_WRITEFUNCTION, keep_answer);
	http->easy_setopt(http->handle, CURLOPT_WRITEDATA, &http->answer);
	if (secrets->authorities)
		http->easy_setopt(http->handle, CURLOPT_CAPATH, NULL);

	CURLcode code = set_pem(http, CURLOPT_CAINFO_BLOB, secrets->authorities)
				?: set_pem(http, CURLOPT_SSLCERT_BLOB, secrets->certificate)
				?: set_pem(http, CURLOPT_SSLKEY_BLOB, secrets->key);

	return code ? error_new("--push: libcurl takes no certificates: %s",
				http->easy_strerror(code))
		    : NULL;
}

/* The URL stays out of the messages, in case it holds a secret. */
static struct error *check_url(const struct http *http)
{
	CURLU *url = http->url();
	char *port = NULL;

	if (!url)
		alloc_failed();

	CURLUcode code = http->url_set(url, CURLUPART_URL, http->store->url, 0);

	if (!code && !http->url_get(url, CURLUPART_PORT, &port, 0) && !strcmp(port, "0"))
		code = CURLUE_BAD_PORT_NUMBER;
	http->free(port);
	http->url_cleanup(url);
	if (!code)
		return NULL;
	return error_hint(
		error_new("--push: the URL's %s", code == CURLUE_BAD_PORT_NUMBER
							  ? "port is not a number from 1 to 65535"
							  : "host or path is malformed"),
		"Write it like http://collector:4318, or http://[::1]:4318 for IPv6.");
}

struct error *http_open(struct http **opened, const struct store *store,
			const struct store_secrets *secrets)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	if (!library)
		return error_hint(error_new("--push: %s", dlerror()), "Install libcurl.");

	struct http *http = *opened = xcalloc(1, sizeof(*http));

#define FIND(name) http->name = dlsym(library, "curl_" #name);
	CURL_FUNCTIONS(FIND)
	http->store = store;
	http->secrets = secrets;
	TRY(check_url(http));
	http->handle = http->easy_init();
	return http->handle ? configure(http) : error_new("--push: libcurl cannot start");
}

/* OTLP's Status and its partial success both have a number in field 1 and a message in field 2. */
struct status {
	uint64_t number;
	struct cursor inner; /* field 1, where that is a message */
	struct cursor text;
};

static struct status read_status(struct cursor cursor)
{
	struct status status = { 0 };

	while (cursor.left) {
		uint64_t tag = cursor_varint(&cursor), value = cursor_varint(&cursor);

		if (tag == (1 << 3 | PROTOBUF_VARINT))
			status.number = value;
		else if (tag == (1 << 3 | PROTOBUF_SIZED))
			status.inner = cursor_part(&cursor, value);
		else if (tag == (2 << 3 | PROTOBUF_SIZED))
			status.text = cursor_part(&cursor, value);
		else
			break;
	}
	return status;
}

static void judge_answer(const struct http *http, long code, struct post_reply *reply)
{
	struct cursor text = cursor_over(http->answer.items, http->answer.count);
	bool succeeded = code / 100 == 2, partly = false;
	const char *type = NULL;

	http->easy_getinfo(http->handle, CURLINFO_CONTENT_TYPE, &type);
	if (succeeded && text.left && type &&
	    !strncasecmp(type, "text/html", strlen("text/html"))) {
		snprintf(
			reply->reason, sizeof(reply->reason),
			"HTTP %ld with a web page, perhaps a login; check the URL and --push-headers",
			code);
		return;
	}
	if (!http->store->is_ingest) {
		struct status status = read_status(text);

		if (succeeded)
			status = read_status(status.inner);
		partly = succeeded && status.number;
		if (succeeded || status.text.left)
			text = status.text;
	}
	if (succeeded && !partly)
		reply->outcome = POST_ACCEPTED;
	else if (code == 429 || (code >= 502 && code <= 504) ||
		 (code == 408 && http->store->is_ingest))
		reply->outcome = POST_TRY_AGAIN;

	autofree char *words = xstrndup(text.left ? (const char *)text.at : "", text.left);

	/* An answer about credentials may quote them in a form that cannot be recognised. */
	if (code == 401 || code == 403) {
		snprintf(reply->reason, sizeof(reply->reason),
			 "HTTP %ld; give credentials in --push-headers FILE, since sudo drops "
			 "OTEL_EXPORTER_OTLP_HEADERS",
			 code);
		return;
	}
	if (store_is_secret(http->secrets, words))
		*words = 0;
	words[strcspn(words, "\r\n")] = 0;
	snprintf(reply->reason, sizeof(reply->reason), "HTTP %ld%s%s%s", code,
		 partly ? ", with profiles rejected" : "", *words ? ": " : "", words);
}

static bool is_lasting(CURLcode code)
{
	return code == CURLE_URL_MALFORMAT || code == CURLE_PEER_FAILED_VERIFICATION ||
	       code == CURLE_SSL_CERTPROBLEM || code == CURLE_SSL_CACERT_BADFILE;
}

struct post_reply http_post(struct http *http, const char *query, const struct buffer *body)
{
	const char *joint = !*query ? "" : strchr(http->store->url, '?') ? "&" : "?";
	autofree char *url = xasprintf("%s%s%s", http->store->url, joint, query);
	struct post_reply reply = { .outcome = POST_REFUSED };
	curl_off_t retry_after_s = 0;
	long code = 0;

	http->answer.count = 0;
	http->easy_setopt(http->handle, CURLOPT_URL, url);
	http->easy_setopt(http->handle, CURLOPT_POSTFIELDSIZE, (long)body->count);
	http->easy_setopt(http->handle, CURLOPT_POSTFIELDS, body->items);

	CURLcode failure = http->easy_perform(http->handle);

	if (failure) {
		reply.outcome = is_lasting(failure) ? POST_REFUSED : POST_TRY_AGAIN;
		snprintf(reply.reason, sizeof(reply.reason), "%s%s", http->easy_strerror(failure),
			 failure == CURLE_PEER_FAILED_VERIFICATION
				 ? "; OTEL_EXPORTER_OTLP_CERTIFICATE can name its authority"
				 : "");
		return reply;
	}
	http->easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &code);
	http->easy_getinfo(http->handle, CURLINFO_RETRY_AFTER, &retry_after_s);
	reply.retry_after_s = (uint32_t)MIN(MAX(retry_after_s, 0), UINT32_MAX);
	judge_answer(http, code, &reply);
	return reply;
}

#endif
