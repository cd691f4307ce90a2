// SPDX-License-Identifier: GPL-2.0
/* The format is that of Linux's tools/perf/Documentation/jitdump-specification.txt. */
#include "decode/image/jit.h"

#include <elf.h>

#include "decode/image/find.h"
#include "decode/image/kept.h"
#include "decode/input/clocks.h"

#define JITDUMP_MAGIC	0x4a695444
#define STAMPED_BY_ARCH BIT(0)

struct file_header {
	u32 magic, version, size, machine, unused, pid;
	u64 time, flags;
};

enum record_type {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO,
};

struct record_header {
	u32 type, size;
	u64 time;
};

/* The function's name follows. Its code ends the record, which is where perf looks for it. */
struct load_body {
	u32 pid, tid;
	u64 vma, address, size, index;
};

struct move_body {
	u32 pid, tid;
	u64 vma, old_address, address, size, index;
};

/* This comes before the load that it describes. The entries follow, each with a file name. */
struct debug_body {
	u64 address, count;
};

struct debug_entry {
	u64 address;
	u32 line, discriminator;
};

/* What is left of a record. */
struct cursor {
	const u8 *data;
	size_t size;
};

struct jit {
	struct trbe_image *dump;
	int pid;
	u64 address; /* at which that process mapped the file */
	/* images that each hold some records; a live file gets more as it grows */
	GPtrArray *portions;
	struct history loads;  /* the loads and the moves of code */
	GHashTable *by_index;  /* a load's number in @loads, by the JIT's own index */
	GHashTable *described; /* the debug entries that wait for a load, by its address */
	size_t done;	       /* bytes of the file */
	bool stamped_by_arch;
	bool finished;
};

bool is_jitdump_name(const char *path)
{
	const char *name = strrchr(path, '/');

	return name && g_str_has_prefix(name, "/jit-") && g_ascii_isdigit(name[5]) &&
	       strstr(name, ".dump");
}

struct jit *jit_new(struct trbe_image *dump, int pid, u64 address)
{
	struct jit *jit = g_new0(struct jit, 1);

	jit->dump = dump;
	jit->pid = pid;
	jit->address = address;
	jit->portions = g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
	history_init(&jit->loads);
	jit->by_index = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	jit->described = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
	return jit;
}

void jit_free(struct jit *jit)
{
	g_hash_table_unref(jit->described);
	g_hash_table_unref(jit->by_index);
	history_clear(&jit->loads);
	g_ptr_array_unref(jit->portions);
	g_free(jit);
}

const struct history *jit_loads(const struct jit *jit)
{
	return &jit->loads;
}

static bool take_bytes(struct cursor *cursor, void *to, size_t size)
{
	if (size > cursor->size)
		return false;
	memcpy(to, cursor->data, size);
	cursor->data += size;
	cursor->size -= size;
	return true;
}

#define take(cursor, to) take_bytes(cursor, to, sizeof(*(to)))

static const char *take_string(struct cursor *cursor)
{
	const char *text = (const char *)cursor->data;
	size_t size = strnlen(text, cursor->size) + 1;

	if (size > cursor->size)
		return NULL;
	cursor->data += size;
	cursor->size -= size;
	return text;
}

static void add_load(struct jit *jit, u64 stamp, struct mapping *map)
{
	const struct recording *recording = jit->dump->source->recording;
	struct moment moment = jit->stamped_by_arch ? counter_moment(recording, stamp) :
						      monotonic_moment(recording, stamp);

	map->time = moment.earliest;
	map->latest = moment.latest;
	history_add(&jit->loads, map);
}

static void add_lines(struct cursor entries, const struct mapping *map, u64 image_address)
{
	u64 size = map->end - map->start;
	struct debug_entry entry;
	struct debug_body body;
	const char *name, *file = NULL;

	if (!take(&entries, &body))
		return;
	while (body.count-- && take(&entries, &entry) && (name = take_string(&entries))) {
		/* A name of 0xff means the same file as in the entry before. */
		if (!g_str_equal(name, "\xff"))
			file = name;
		if (file && entry.line && entry.address - map->start < size)
			lines_add(map->image->lines, image_address + (entry.address - map->start),
				  image_address + size, file, entry.line);
	}
}

static bool read_load(struct jit *jit, struct trbe_image *portion, u64 stamp, struct cursor body)
{
	const u8 *base = g_bytes_get_data(portion->bytes, NULL);
	struct mapping map = { .tid = TRBE_NO_ID, .image = portion };
	const struct cursor *entries;
	struct load_body load;
	u64 image_address;
	const char *name;

	if (!take(&body, &load) || !(name = take_string(&body)) || load.size > body.size ||
	    load.size > UINT64_MAX - load.address)
		return false;
	map.start = load.address;
	map.end = load.address + load.size;
	map.offset = body.data + body.size - load.size - base;
	image_address = g_array_index(portion->parts, struct image_part, 0).address + map.offset;

	g_hash_table_insert(jit->by_index, g_memdup2(&load.index, sizeof(load.index)),
			    GUINT_TO_POINTER(jit->loads.mappings->len + 1));
	add_load(jit, stamp, &map);
	symbols_add(portion->symbols, name, image_address, image_address + load.size, true);

	entries = g_hash_table_lookup(jit->described, &load.address);
	if (entries)
		add_lines(*entries, &map, image_address);
	g_hash_table_remove(jit->described, &load.address);
	return true;
}

/* The code keeps its image addresses, so that its counts from both places add up. */
static bool read_move(struct jit *jit, u64 stamp, struct cursor body)
{
	struct move_body move;
	struct mapping map;
	guint number;

	if (!take(&body, &move))
		return false;
	number = GPOINTER_TO_UINT(g_hash_table_lookup(jit->by_index, &move.index));
	if (!number)
		return false;
	map = *history_item(&jit->loads, number - 1);
	if (map.end - map.start > UINT64_MAX - move.address)
		return false;
	map.end = move.address + (map.end - map.start);
	map.start = move.address;
	add_load(jit, stamp, &map);
	return true;
}

static bool read_record(struct jit *jit, struct trbe_image *portion,
			const struct record_header *header, struct cursor body)
{
	switch (header->type) {
	case CODE_LOAD:
		return read_load(jit, portion, header->time, body);
	case CODE_MOVE:
		return read_move(jit, header->time, body);
	case CODE_DEBUG_INFO:
		if (body.size < sizeof(struct debug_body))
			return false;
		g_hash_table_insert(jit->described, g_memdup2(body.data, sizeof(u64)),
				    g_memdup2(&body, sizeof(body)));
		return true;
	default:
		return true;
	}
}

static void give_up(struct jit *jit, const char *reason)
{
	image_fail(jit->dump, TRBE_CAUSE_MISMATCHED_IMAGE, "%s at offset %zu", reason, jit->done);
	report_warning(jit->dump->source->recording->reporter,
		       "%s: %s at offset %zu; code that was compiled after that is unknown",
		       jit->dump->name, reason, jit->done);
	jit->finished = true;
}

static void read_header(struct jit *jit, struct cursor file)
{
	struct file_header header;

	if (!take(&file, &header))
		return;
	if (header.magic != JITDUMP_MAGIC || header.size < sizeof(header))
		give_up(jit, "the file is not a little-endian jitdump");
	else if (header.machine != EM_AARCH64 && header.machine != EM_ARM)
		give_up(jit, "the jitdump is not for Arm");
	else
		jit->done = header.size;
	jit->stamped_by_arch = header.flags & STAMPED_BY_ARCH;
}

/* The size of the whole records at the start of @records. */
static size_t whole_records(struct cursor records)
{
	struct record_header header;
	size_t size = 0;

	while (records.size - size >= sizeof(header)) {
		memcpy(&header, records.data + size, sizeof(header));
		if (header.size < sizeof(header) || header.size > records.size - size)
			break;
		size += header.size;
	}
	return size;
}

/*
 * Makes an image of the next @size bytes of the file. A live file is mapped anew at each update,
 * and keeping all those mappings would run into the kernel's limit, so its bytes are copied.
 */
static struct trbe_image *add_portion(struct jit *jit, GBytes *file, size_t size)
{
	struct trbe_image *portion = image_new(jit->dump->source, IMAGE_JIT, jit->dump->name);
	const u8 *data = g_bytes_get_data(file, NULL);
	struct image_part part = { .size = size, .address = jit->done };
	struct found_file records = {
		.bytes = is_live(jit->dump->source->recording) ?
				 g_bytes_new(data + jit->done, size) :
				 g_bytes_new_from_bytes(file, jit->done, size),
	};

	image_take(portion, &records);
	g_array_append_val(portion->parts, part);
	portion->symbols = symbols_new();
	portion->lines = lines_new();
	g_ptr_array_add(jit->portions, portion);
	return portion;
}

static void read_portion(struct jit *jit, struct trbe_image *portion)
{
	struct record_header header;
	struct cursor rest;

	rest.data = g_bytes_get_data(portion->bytes, &rest.size);
	while (take(&rest, &header)) {
		struct cursor body = { rest.data, header.size - sizeof(header) };

		if (header.size < sizeof(header) || body.size > rest.size ||
		    !read_record(jit, portion, &header, body)) {
			give_up(jit, "the jitdump is damaged");
			return;
		}
		rest.data += body.size;
		rest.size -= body.size;
		jit->done += header.size;
	}
}

/*
 * A thread reads the clock before its turn to write, so the times may be out of order. The order in
 * the file is the true one, and the times are widened to agree with it.
 */
static void order_times(struct history *loads)
{
	guint count = loads->mappings->len;

	for (guint i = 1; i < count; i++) {
		struct mapping *later = history_item(loads, i);
		struct mapping *earlier = history_item(loads, count - 1 - i);

		later->latest = MAX(later->latest, later[-1].latest);
		earlier->time = MIN(earlier->time, earlier[1].time);
	}
}

/* Reads the part of @file that is new. */
static void jit_read(struct jit *jit, GBytes *file)
{
	struct cursor all;
	size_t size = 0;

	all.data = g_bytes_get_data(file, &all.size);
	if (!jit->done)
		read_header(jit, all);
	if (jit->done && jit->done < all.size)
		size = whole_records((struct cursor){ all.data + jit->done, all.size - jit->done });
	if (size) {
		read_portion(jit, add_portion(jit, file, size));
		order_times(&jit->loads);
	}
	if (!jit->finished && (!jit->done || jit->done != all.size) &&
	    !is_live(jit->dump->source->recording))
		give_up(jit, "the jitdump is cut short");
}

/* The bytes move only when a stream adds to them, after which they are asked for again. */
static bool find_in_capture(const struct jit *jit, struct found_file *file)
{
	GByteArray *kept = kept_journal(jit->dump->source->kept, jit->pid, jit->address);

	jit->dump->is_kept = kept;
	if (kept)
		*file = (struct found_file){ .bytes = g_bytes_new_static(kept->data, kept->len) };
	return kept;
}

void jit_update(struct jit *jit)
{
	struct trbe_image *dump = jit->dump;
	struct found_file file;

	if (jit->finished)
		return;
	if (find_in_capture(jit, &file) || find_jitdump(dump, &file)) {
		found_file_clear(&dump->file);
		image_take(dump, &file);
		/* The code is in the portions, and the file itself is never read as ELF. */
		dump->elf = NULL;
		jit_read(jit, dump->bytes);
	}
	jit->finished |= !is_live(dump->source->recording);
}
