// SPDX-License-Identifier: GPL-2.0
#include "decode/export/pgo/counts_file.h"

#define MAGIC_SIZE (sizeof(COUNTS_MAGIC) - 1)

static void checksum(const u8 *data, size_t size, u8 digest[COUNTS_CHECKSUM_SIZE])
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	size_t digest_size = COUNTS_CHECKSUM_SIZE;

	g_checksum_update(sum, data, (gssize)size);
	g_checksum_get_digest(sum, digest, &digest_size);
}

/* Writing */

static void put_number(GByteArray *out, u64 number)
{
	do {
		u8 byte = (number & 0x7f) | (number > 0x7f ? 0x80 : 0);

		g_byte_array_append(out, &byte, 1);
		number >>= 7;
	} while (number);
}

static void put_bytes(GByteArray *out, const void *bytes, size_t size)
{
	put_number(out, size);
	g_byte_array_append(out, bytes, size);
}

/* The sign moves to the lowest bit, so that a short way back is a small number. */
static u64 fold_sign(u64 distance)
{
	return distance << 1 ^ -(distance >> 63);
}

static u64 unfold_sign(u64 number)
{
	return number >> 1 ^ -(number & 1);
}

static void put_counts(GByteArray *out, const GArray *counts, bool branches)
{
	const struct flow_count *item;
	u64 previous = 0;

	put_number(out, counts->len);
	for_each_item(item, counts) {
		put_number(out, item->from - previous);
		put_number(out, fold_sign(item->to - item->from));
		put_number(out, item->count);
		if (branches) {
			put_number(out, item->kind);
			put_number(out, item->mispredicts);
		}
		previous = item->from;
	}
}

static void put_contexts(GByteArray *out, GHashTable *contexts)
{
	g_autoptr(GPtrArray) all = contexts_in_order(contexts);

	put_number(out, all->len);
	for (guint i = 0; i < all->len; i++) {
		const struct call_context *context = all->pdata[i];

		put_number(out, context->caller ? context->caller->number : 0);
		put_number(out, context->site);
		put_number(out, context->function);
		put_number(out, context->entries);
		put_counts(out, context->ranges, false);
	}
}

GBytes *counts_file_seal(GByteArray *contents)
{
	u8 digest[COUNTS_CHECKSUM_SIZE];

	checksum(contents->data, contents->len, digest);
	return g_byte_array_free_to_bytes(g_byte_array_append(contents, digest, sizeof(digest)));
}

GBytes *counts_file_new(const struct profile *profile)
{
	GByteArray *out = g_byte_array_new();
	const struct binary_counts *binary;

	g_byte_array_append(out, (const u8 *)COUNTS_MAGIC, MAGIC_SIZE);
	put_number(out, profile->has_contexts ? COUNTS_VERSION : 1);
	put_number(out, profile->source);
	put_number(out, profile->gaps);
	put_number(out, g_tree_nnodes(profile->binaries));
	for_each_binary(binary, profile) {
		put_bytes(out, binary->id.bytes, binary->id.size);
		put_bytes(out, binary->name, strlen(binary->name));
		put_counts(out, binary->ranges, false);
		put_counts(out, binary->branches, true);
		if (profile->has_contexts)
			put_contexts(out, binary->contexts);
	}
	return counts_file_seal(out);
}

/* Reading. Once the reader has failed, every number is 0. */

struct reader {
	const u8 *at, *end;
	bool failed;
};

static bool expect(struct reader *reader, bool condition)
{
	reader->failed |= !condition;
	return !reader->failed;
}

static u64 get_number(struct reader *reader, u64 max)
{
	u64 number = 0;

	for (unsigned int shift = 0; expect(reader, reader->at < reader->end); shift += 7) {
		u8 byte = *reader->at++;

		if (!expect(reader, shift < 63 || byte <= 1))
			break;
		number |= (u64)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return expect(reader, number <= max) ? number : 0;
	}
	return 0;
}

static const u8 *get_bytes(struct reader *reader, size_t max, size_t *size)
{
	const u8 *bytes;

	*size = get_number(reader, max);
	if (!expect(reader, *size <= (size_t)(reader->end - reader->at)))
		*size = 0;
	bytes = reader->at;
	reader->at += *size;
	return bytes;
}

/* The ranges of @context, if that is given. */
static void get_counts(struct reader *reader, struct profile *profile, struct binary_counts *binary,
		       struct call_context *context, bool branches)
{
	struct flow_count item = { 0 };

	for (u64 left = get_number(reader, UINT64_MAX); left && !reader->failed; left--) {
		item.from += get_number(reader, UINT64_MAX - item.from);
		item.to = item.from + unfold_sign(get_number(reader, UINT64_MAX));
		item.count = get_number(reader, MAX_TOTAL);
		expect(reader, item.count);
		if (branches) {
			item.kind = get_number(reader, TRBE_BRANCH_RETURN);
			item.mispredicts = get_number(reader, item.count);
			if (expect(reader, item.from != OUTSIDE || item.to != OUTSIDE))
				profile_add_branch(profile, binary, &item);
		} else if (expect(reader, item.from <= item.to && item.to != OUTSIDE)) {
			if (context)
				profile_add_context_range(profile, binary, context, &item);
			else
				profile_add_range(profile, binary, &item);
		}
	}
}

static void get_contexts(struct reader *reader, struct profile *profile,
			 struct binary_counts *binary)
{
	g_autoptr(GPtrArray) numbered = g_ptr_array_new();

	g_ptr_array_add(numbered, NULL);
	for (u64 left = get_number(reader, G_MAXINT); left && !reader->failed; left--) {
		struct call_context *caller =
			numbered->pdata[get_number(reader, numbered->len - 1)];
		u64 site = get_number(reader, UINT64_MAX),
		    function = get_number(reader, UINT64_MAX);
		struct call_context *context =
			context_called(binary->contexts, caller, site, function);

		g_ptr_array_add(numbered, context);
		profile_add_entries(profile, binary, context, get_number(reader, MAX_TOTAL));
		get_counts(reader, profile, binary, context, false);
	}
}

static void get_binary(struct reader *reader, struct profile *profile)
{
	g_autofree char *name = NULL;
	struct binary_counts *binary;
	struct build_id id = { 0 };
	const u8 *bytes;
	size_t size;

	bytes = get_bytes(reader, sizeof(id.bytes), &size);
	memcpy(id.bytes, bytes, size);
	id.size = size;
	bytes = get_bytes(reader, SIZE_MAX, &size);
	name = g_strndup((const char *)bytes, size);
	if (!expect(reader, id.size))
		return;

	binary = profile_binary(profile, &id, name);
	get_counts(reader, profile, binary, NULL, false);
	get_counts(reader, profile, binary, NULL, true);
	if (profile->has_contexts)
		get_contexts(reader, profile, binary);
	expect(reader, has_run(binary));
}

static bool is_sealed(const u8 *data, size_t size)
{
	u8 digest[COUNTS_CHECKSUM_SIZE];

	if (size <= MAGIC_SIZE + COUNTS_CHECKSUM_SIZE)
		return false;
	checksum(data, size - COUNTS_CHECKSUM_SIZE, digest);
	return !memcmp(digest, data + size - COUNTS_CHECKSUM_SIZE, COUNTS_CHECKSUM_SIZE);
}

bool is_counts_file(GBytes *file)
{
	size_t size;
	const void *data = g_bytes_get_data(file, &size);

	return size >= MAGIC_SIZE && !memcmp(data, COUNTS_MAGIC, MAGIC_SIZE);
}

static int damaged(const char *name, struct trbe_error *err)
{
	return set_error(err, -EBADMSG,
			 "%s: the counts file is damaged or cut short; copy or make it again",
			 name);
}

int counts_file_read(struct profile *profile, GBytes *file, const char *name,
		     struct trbe_error *err)
{
	size_t size;
	const u8 *data = g_bytes_get_data(file, &size);
	struct reader reader = { 0 };
	u64 version, left;

	if (!is_counts_file(file) || !is_sealed(data, size))
		return damaged(name, err);
	reader.at = data + MAGIC_SIZE;
	reader.end = data + size - COUNTS_CHECKSUM_SIZE;

	version = get_number(&reader, UINT64_MAX);
	if (version > COUNTS_VERSION)
		return set_error(err, -EBADMSG,
				 "%s: this counts file has version %" PRIu64
				 ", and trbe %s reads version %d; upgrade trbe",
				 name, version, TRBE_VERSION, COUNTS_VERSION);
	profile->has_contexts = version > 1;
	profile->source = get_number(&reader, PROFILE_SAMPLES);
	profile->gaps = get_number(&reader, MAX_TOTAL);
	left = get_number(&reader, UINT64_MAX);
	for (expect(&reader, version && profile->source && left); left && !reader.failed; left--)
		get_binary(&reader, profile);
	if (!expect(&reader, reader.at == reader.end && !profile->overflowed))
		return damaged(name, err);
	return 0;
}
