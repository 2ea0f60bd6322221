#include "symbols/kernel.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#include "base/buffer.h"
#include "base/intern.h"
#include "base/io.h"
#include "base/search.h"
#include "base/text.h"
#include "capture/tracer.h"

#define MAX_TEXT_BYTES (256 * MIB)
/* kallsyms has no sizes, and nothing else bounds BPF programs and trampolines. */
#define MAX_UNBOUNDED_BYTES (16 * KIB)
#define MAX_IMAGE_BYTES (256 * MIB)
/* Reading kallsyms takes about 0.1 s, so after the first few times it is rationed. */
#define FREE_RELOADS 3
#define SECONDS_PER_RELOAD 5

/* The kernel proper, a module, or a label such as "bpf". */
struct owner {
	uint64_t start;
	uint64_t end; /* 0 if unknown */
};

struct symbol {
	uint64_t address;
	uint32_t name; /* an offset in `names` */
	uint32_t owner;
};

struct kernel_symbols {
	VEC(struct symbol) all;
	struct buffer names;
	struct intern owner_names; /* the first is "", for the kernel proper */
	VEC(struct owner) owners;

	struct kernel_source source; /* zeroed if the symbols cannot be read again */
	uint64_t version;
	time_t first_load_s;
	time_t reloads;

	bool loaded;
	uint64_t text_start; /* 0 if the kernel is not to be asked */
	struct address_query query;
};

static uint32_t add_owner(struct kernel_symbols *symbols, const char *name)
{
	uint32_t id = intern_string(&symbols->owner_names, name);

	(void)vec_at(&symbols->owners, id);
	return id;
}

static void parse_module(struct kernel_symbols *symbols, char *line)
{
	const char *name = strsep(&line, " ");
	uint64_t bytes, start;
	uint32_t id;

	if (!line || sscanf(line, "%" SCNu64 " %*s %*s %*s %" SCNx64, &bytes, &start) != 2 ||
	    !start)
		return;
	id = add_owner(symbols, name);
	symbols->owners.items[id] = (struct owner){ start, start + bytes };
}

/* strtoull takes several times as long, and there are some hundred thousand lines. */
static uint64_t parse_hex(char **text)
{
	uint64_t value = 0;

	for (;; (*text)++) {
		char digit = **text;

		if (digit >= '0' && digit <= '9')
			value = value << 4 | (digit - '0');
		else if (digit >= 'a' && digit <= 'f')
			value = value << 4 | (digit - 'a' + 10);
		else
			return value;
	}
}

/* Padding before functions, and the assembler's own labels. */
static bool is_label(const char *name)
{
	return text_starts(name, "__pfx_") || text_starts(name, "__cfi_") || strchr("$.", name[0]);
}

/* A line is "ADDRESS TYPE NAME", and then perhaps a tab and "[MODULE]". */
static void parse_symbol(struct kernel_symbols *symbols, char *line)
{
	struct symbol symbol = { .address = parse_hex(&line), .name = symbols->names.count };
	char *name, *module;

	if (!symbol.address || line[0] != ' ' || !line[1] || !strchr("tTwW", line[1]) ||
	    line[2] != ' ')
		return;
	name = line + 3;
	module = strchr(name, '\t');
	if (module && module[1] == '[') {
		*module = 0;
		module += 2;
		symbol.owner = add_owner(symbols, strsep(&module, "]"));
	} else if (!strcmp(name, "_stext")) {
		symbols->owners.items[0].start = symbol.address;
	} else if (!strcmp(name, "_etext")) {
		symbols->owners.items[0].end = symbol.address;
	}
	if (is_label(name))
		return;
	/* C names have no dots, so from the first one on it is the compiler's suffix. */
	char *end = strchrnul(name, '.');

	*end = 0;
	buffer_add(&symbols->names, name, end + 1 - name);
	vec_push(&symbols->all, symbol);
}

static const char *name_of(const struct kernel_symbols *symbols, const struct symbol *symbol)
{
	return (const char *)symbols->names.items + symbol->name;
}

static bool is_section_marker(const char *name)
{
	return !strcmp(name, "_text") || !strcmp(name, "_stext") || !strcmp(name, "_etext") ||
	       (name[0] == '_' && (text_ends(name, "_start") || text_ends(name, "_end") ||
				   text_ends(name, "_begin") || text_starts(name, "__start_")));
}

/* Among the names of one address, the lowest is shown. */
static size_t alias_rank(const char *name)
{
	if (is_section_marker(name))
		return SIZE_MAX;
	if (text_starts(name, "__x64_sys_") || text_starts(name, "__arm64_sys_"))
		return 0;
	return 1 + strspn(name, "_");
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

/* The kernel proper comes first and in order, so most symbols are where they belong. */
static void sort_symbols(struct kernel_symbols *symbols)
{
	struct symbol *all = symbols->all.items;
	size_t count = symbols->all.count, settled = MIN(count, 1);

	while (settled < count && all[settled - 1].address <= all[settled].address)
		settled++;
	for (size_t i = settled; i < count; i++)
		while (settled && all[settled - 1].address > all[i].address)
			settled--;
	if (settled < count)
		qsort(all + settled, count - settled, sizeof(*all), compare_symbols);
}

/* kallsyms has megabytes of text, and a line at a time spares the memory for them. */
static void parse(struct kernel_symbols *symbols, FILE *kallsyms, char *modules)
{
	autofree char *line = NULL;
	size_t kept = 0, room = 0;

	add_owner(symbols, "");
	while (modules)
		parse_module(symbols, strsep(&modules, "\n"));
	for (ssize_t bytes; kallsyms && (bytes = getline(&line, &room, kallsyms)) > 0;) {
		if (line[bytes - 1] == '\n')
			line[bytes - 1] = 0;
		parse_symbol(symbols, line);
	}
	sort_symbols(symbols);
	vec_each(symbol, &symbols->all) {
		struct symbol *last = kept ? &symbols->all.items[kept - 1] : NULL;

		if (!last || last->address != symbol->address)
			symbols->all.items[kept++] = *symbol;
		else if (alias_rank(name_of(symbols, symbol)) < alias_rank(name_of(symbols, last)))
			*last = *symbol;
	}
	symbols->all.count = kept;
}

static char *read_text(const char *path)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? NULL : io_read_rest(fd, MAX_TEXT_BYTES, NULL);
}

/* Use counts are left out, since they change while the code stays where it is. */
static uint32_t modules_version(const char *path)
{
	autofree char *text = read_text(path);
	uLong sum = 0;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *address = strstr(line, " 0x") ?: "";

		sum = crc32(sum, (const Bytef *)line, strcspn(line, " "));
		sum = crc32(sum, (const Bytef *)address, strlen(address));
	}
	return sum;
}

/* IDs only grow. Unloading needs no notice, because code that is gone is in no new stack. */
static uint32_t newest_bpf_program(uint32_t known)
{
	union bpf_attr query;

	memset(&query, 0, sizeof(query));
	query.start_id = known;
	while (!syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &query, sizeof(query)))
		query.start_id = query.next_id;
	return query.start_id;
}

/* Changes when code is loaded into the kernel. */
static uint64_t present_version(const struct kernel_symbols *symbols)
{
	return (uint64_t)modules_version(symbols->source.modules_path) << 32 |
	       symbols->source.newest_program((uint32_t)symbols->version);
}

static time_t now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

static void clear(struct kernel_symbols *symbols)
{
	vec_free(&symbols->all);
	vec_free(&symbols->names);
	vec_free(&symbols->owners);
	intern_free(&symbols->owner_names);
	symbols->owner_names = (struct intern){ 0 };
}

/* The version is taken first, so code that is loaded meanwhile makes it stale. */
static void load(struct kernel_symbols *symbols, uint64_t version)
{
	FILE *kallsyms = fopen(symbols->source.kallsyms_path, "re");
	char block[16 * KIB];
	autofree char *modules = read_text(symbols->source.modules_path);

	if (!kallsyms && symbols->all.count)
		return;
	clear(symbols);
	if (kallsyms)
		setvbuf(kallsyms, block, _IOFBF, sizeof(block));
	parse(symbols, kallsyms, modules);
	if (kallsyms)
		fclose(kallsyms);
	symbols->version = version;
}

static void load_once(struct kernel_symbols *symbols)
{
	if (symbols->loaded)
		return;
	symbols->loaded = true;
	symbols->first_load_s = now_s();
	load(symbols, present_version(symbols));
}

/* _stext is among the first lines. 0 if the kernel hides it. */
static uint64_t read_text_start(const char *path)
{
	FILE *kallsyms = fopen(path, "re");
	char line[1024], *rest = line;
	uint64_t start = 0;

	if (!kallsyms)
		return 0;
	while (rest == line && fgets(line, sizeof(line), kallsyms))
		if (text_ends(line, " _stext\n"))
			start = parse_hex(&rest);
	fclose(kallsyms);
	return start;
}

struct kernel_symbols *kernel_symbols_load_from(const struct kernel_source *source)
{
	struct kernel_symbols *symbols = xcalloc(1, sizeof(*symbols));

	symbols->source = *source;
	if (source->ask)
		symbols->text_start = read_text_start(source->kallsyms_path);
	if (!symbols->text_start)
		load_once(symbols);
	return symbols;
}

struct kernel_symbols *kernel_symbols_load(int program)
{
	return kernel_symbols_load_from(&(struct kernel_source){ "/proc/kallsyms", "/proc/modules",
								 newest_bpf_program,
								 tracer_name_address, program });
}

/* New code can lie right after old code, or in its place. False if the symbols stay stale. */
static bool refresh(struct kernel_symbols *symbols)
{
	time_t allowed = FREE_RELOADS + (now_s() - symbols->first_load_s) / SECONDS_PER_RELOAD;
	uint64_t version;

	if (!symbols->source.kallsyms_path)
		return true;
	version = present_version(symbols);
	if (version != symbols->version && symbols->reloads < allowed) {
		symbols->reloads++;
		load(symbols, version);
	}
	return version == symbols->version;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	if (symbols)
		clear(symbols);
	free(symbols);
}

bool kernel_symbols_hidden(const struct kernel_symbols *symbols)
{
	return !symbols->text_start && !symbols->all.count;
}

static const struct symbol *last_at_or_before(const struct kernel_symbols *symbols,
					      uint64_t address)
{
	size_t past = SEARCH_FIRST(i, symbols->all.count, symbols->all.items[i].address > address);

	return past ? &symbols->all.items[past - 1] : NULL;
}

static struct kernel_name look_up(struct kernel_symbols *symbols, uint64_t address)
{
	load_once(symbols);

	struct owner owner = symbols->owners.items[0];
	struct kernel_name unknown = { 0 };
	const struct symbol *symbol;

	if (!symbols->all.count ||
	    ((address < owner.start || address >= owner.end) && !refresh(symbols)))
		return unknown;
	symbol = last_at_or_before(symbols, address);
	if (!symbol)
		return unknown;
	owner = symbols->owners.items[symbol->owner];
	if (!owner.end)
		owner = (struct owner){ symbol->address, symbol->address + MAX_UNBOUNDED_BYTES };
	if (address < owner.start || address >= owner.end)
		return unknown;
	return (struct kernel_name){
		.function = name_of(symbols, symbol),
		.module = symbol->owner ? intern_text(&symbols->owner_names, symbol->owner) : NULL,
		.offset = address - owner.start,
	};
}

/* The kernel gives one of an address's names, and alias_rank might choose another. */
static bool may_have_better_alias(const char *name)
{
	return is_label(name) || is_section_marker(name) || text_starts(name, "__do_sys_") ||
	       text_starts(name, "__ia32_sys_");
}

/* A BPF program is named "bpf_prog_", and then its tag. */
static bool is_bpf_program(const char *name)
{
	return text_starts(name, "bpf_prog_") &&
	       strspn(name + strlen("bpf_prog_"), "0123456789abcdef") == 2 * BPF_TAG_SIZE;
}

/* False if it takes the table to tell, as for a module, whose start the kernel does not give. */
static bool ask(struct kernel_symbols *symbols, uint64_t address, struct kernel_name *name)
{
	char *text = symbols->query.text;
	uint64_t offset;
	int end = 0;

	symbols->query.address = address;
	if (!symbols->text_start ||
	    !symbols->source.ask(symbols->source.program, &symbols->query) ||
	    strlen(text) == sizeof(symbols->query.text) - 1 ||
	    sscanf(text, "%*[^+]+%" SCNx64 "/%*x%n", &offset, &end) != 1 || !end)
		return false;
	text[strcspn(text, ".+")] = 0;
	if (is_bpf_program(text)) {
		*name = (struct kernel_name){ text, "bpf", offset };
		return true;
	}
	*name = (struct kernel_name){ text, NULL, address - symbols->text_start };
	/* Generated code has no module either. */
	return !text[end] && name->offset < MAX_IMAGE_BYTES && !may_have_better_alias(text) &&
	       !text_starts(text, "bpf_trampoline_") && !text_starts(text, "bpf_dispatcher_");
}

struct kernel_name kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address)
{
	struct kernel_name name;

	return ask(symbols, address, &name) ? name : look_up(symbols, address);
}
