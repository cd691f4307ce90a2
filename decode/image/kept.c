// SPDX-License-Identifier: GPL-2.0
#include "decode/image/kept.h"

/* The checksums that one inode had when one process ID mapped it at one address. */
struct place {
	u64 address, inode;
	u32 pid;
	GArray *sums; /* by time */
};

struct sum {
	u64 time, checksum;
};

struct file {
	GBytes *bytes;
	struct build_id id;
	u64 checksum;
};

struct journal {
	u32 pid;
	u64 address;
	GByteArray *bytes;
};

struct kept {
	GArray *journals;
	GHashTable *places;
	GArray *files;
	GByteArray *parts; /* of the file that is arriving */
};

struct code_record code_record_of(const struct sideband *sideband)
{
	struct code_record record;
	const u8 *bytes = g_bytes_get_data(sideband->dump, &record.size);

	memcpy(&record.body, bytes, sizeof(record.body));
	record.data = bytes + sizeof(record.body);
	record.size -= sizeof(record.body);
	return record;
}

static guint hash_place(const void *item)
{
	const struct place *place = item;

	return hash_pair(place->address, place->pid);
}

static gboolean same_place(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return a->address == b->address && a->inode == b->inode && a->pid == b->pid;
}

static void free_place(void *place)
{
	g_array_unref(((struct place *)place)->sums);
	g_free(place);
}

static void clear_file(void *file)
{
	g_bytes_unref(((struct file *)file)->bytes);
}

static void clear_journal(void *journal)
{
	g_byte_array_unref(((struct journal *)journal)->bytes);
}

struct kept *kept_new(void)
{
	struct kept *kept = g_new0(struct kept, 1);

	kept->places = g_hash_table_new_full(hash_place, same_place, free_place, NULL);
	kept->files = g_array_new(FALSE, FALSE, sizeof(struct file));
	g_array_set_clear_func(kept->files, clear_file);
	kept->parts = g_byte_array_new();
	kept->journals = g_array_new(FALSE, FALSE, sizeof(struct journal));
	g_array_set_clear_func(kept->journals, clear_journal);
	return kept;
}

void kept_free(struct kept *kept)
{
	g_hash_table_unref(kept->places);
	g_array_unref(kept->files);
	g_array_unref(kept->journals);
	g_byte_array_unref(kept->parts);
	g_free(kept);
}

static const struct sum *sum_at(const struct place *place, size_t index)
{
	return &g_array_index(place->sums, struct sum, index);
}

static size_t sums_up_to(const struct place *place, u64 time)
{
	return count_while(i, place->sums->len, sum_at(place, i)->time <= time);
}

static void add_checksum(struct kept *kept, const struct code_body *body)
{
	struct sum sum = { body->begin,
			   body->flags & CODE_UNKNOWN ? CHECKSUM_MISSED : body->value };
	struct place key = { .address = body->address, .inode = body->size, .pid = body->pid };
	struct place *place = g_hash_table_lookup(kept->places, &key);

	if (!place) {
		key.sums = g_array_new(FALSE, FALSE, sizeof(sum));
		place = g_memdup2(&key, sizeof(key));
		g_hash_table_add(kept->places, place);
	}
	g_array_insert_val(place->sums, sums_up_to(place, sum.time), sum);
}

static void add_part(struct kept *kept, const struct code_record *record)
{
	const struct code_body *body = &record->body;
	struct found_file found;
	struct file file;

	if (!body->address)
		g_byte_array_set_size(kept->parts, 0);
	if (body->address != kept->parts->len || body->address >= body->size ||
	    body->size > G_MAXINT)
		return;
	g_byte_array_append(kept->parts, record->data,
			    MIN(record->size, body->size - body->address));
	if (kept->parts->len < body->size)
		return;

	file.bytes = g_byte_array_free_to_bytes(kept->parts);
	kept->parts = g_byte_array_new();
	found = found_file_in_memory(file.bytes);
	file.id = read_build_id(found.elf);
	file.checksum = code_checksum(found.elf);
	found_file_clear(&found);
	g_array_append_val(kept->files, file);
}

GByteArray *kept_journal(const struct kept *kept, int pid, u64 address)
{
	const struct journal *journal;

	for_each_item(journal, kept->journals)
		if (journal->pid == (u32)pid && journal->address == address)
			return journal->bytes;
	return NULL;
}

static void add_to_journal(struct kept *kept, const struct code_record *record)
{
	const struct code_body *body = &record->body;
	struct journal journal = { body->pid, body->value,
				   kept_journal(kept, (int)body->pid, body->value) };

	if (!journal.bytes) {
		journal.bytes = g_byte_array_new();
		g_array_append_val(kept->journals, journal);
	}
	if (body->address == journal.bytes->len && body->size <= record->size &&
	    body->address < G_MAXINT)
		g_byte_array_append(journal.bytes, record->data, body->size);
}

void kept_add(struct kept *kept, const struct code_record *record)
{
	if (record->body.kind == CODE_CHECKSUM)
		add_checksum(kept, &record->body);
	else if (record->body.kind == CODE_FILE)
		add_part(kept, record);
	else if (record->body.kind == CODE_JOURNAL)
		add_to_journal(kept, record);
}

/* The recorder hears of a mapping through an event of its own, whose record has another time. */
u64 kept_checksum(const struct kept *kept, const struct sideband *mmap)
{
	struct place key = { .address = mmap->start, .inode = mmap->inode, .pid = mmap->pid };
	const struct place *place = g_hash_table_lookup(kept->places, &key);
	size_t next;

	if (!place || mmap->build_id.size)
		return 0;
	next = sums_up_to(place, mmap->time);
	if (next == place->sums->len || (next && mmap->time - sum_at(place, next - 1)->time <
							 sum_at(place, next)->time - mmap->time))
		next--;
	return sum_at(place, next)->checksum;
}

GBytes *kept_file(const struct kept *kept, const struct build_id *id, u64 checksum)
{
	const struct file *file;

	for_each_item(file, kept->files)
		if (checksum ? file->checksum == checksum :
			       id->size && same_build_id(&file->id, id))
			return file->bytes;
	return NULL;
}
