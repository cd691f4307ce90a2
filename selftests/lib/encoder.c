// SPDX-License-Identifier: GPL-2.0
#include "selftests/lib/encoder.h"

void encode_byte(struct encoder *encoder, u8 byte)
{
	g_byte_array_append(encoder->bytes, &byte, 1);
}

static void encode_le(struct encoder *encoder, u64 value, int size)
{
	for (int i = 0; i < size; i++)
		encode_byte(encoder, value >> (8 * i));
}

void encode_sync(struct encoder *encoder)
{
	encode_le(encoder, 0, 8);
	encode_le(encoder, 0x80000000, 4);
	if (encoder->cycle_threshold)
		encode_le(encoder, 0x010901 | encoder->cycle_threshold << 24, 4);
	else
		encode_le(encoder, 0x0001, 2);
	memset(encoder->history, 0, sizeof(encoder->history));
}

static void remember(struct encoder *encoder, u64 address)
{
	memmove(encoder->history + 1, encoder->history, 2 * sizeof(u64));
	encoder->history[0] = address;
}

static void encode_long(struct encoder *encoder, u8 header, u64 address, bool wide)
{
	bool t32 = address & 1;

	encode_byte(encoder, header + 3 * wide + t32);
	encode_byte(encoder, (address >> (t32 ? 1 : 2)) & 0x7f);
	encode_byte(encoder, t32 ? address >> 8 : (address >> 9) & 0x7f);
	encode_le(encoder, address >> 16, wide ? 6 : 2);
}

void encode_context(struct encoder *encoder, u64 address)
{
	u8 id = encoder->vmid ? 0x40 : 0x80;

	encode_long(encoder, 0x82, address, true);
	remember(encoder, address);
	encode_byte(encoder, encoder->level | 0x20 | (encoder->aarch32 ? 0 : 0x10) |
				     (encoder->tid ? id : 0));
	if (encoder->tid)
		encode_le(encoder, encoder->tid, 4);
}

void encode_address(struct encoder *encoder, u64 address)
{
	u64 differs = address ^ encoder->history[0];
	int shift = address & 1 ? 1 : 2;
	int match = 0;

	while (match < 3 && encoder->history[match] != address)
		match++;

	if (match < 3) {
		encode_byte(encoder, 0x90 + match);
	} else if (!(differs >> (shift + 15))) {
		bool two_bytes = differs >> (shift + 7);

		encode_byte(encoder, 0x95 + (address & 1));
		encode_byte(encoder, ((address >> shift) & 0x7f) | two_bytes << 7);
		encode_le(encoder, address >> (shift + 7), two_bytes);
	} else {
		encode_long(encoder, 0x9a, address, differs >> 32);
	}
	remember(encoder, address);
}

/* It has the forms of an address packet, under other headers. */
void encode_source(struct encoder *encoder, u64 address)
{
	static const u8 headers[] = {
		[0x0] = 0xb0, [0x1] = 0xb1, [0x2] = 0xb2, [0x5] = 0xb4, [0xa] = 0xb6, [0xd] = 0xb8
	};
	guint at = encoder->bytes->len;

	encode_address(encoder, address);
	encoder->bytes->data[at] = headers[encoder->bytes->data[at] & 0xf];
}

/* Takes the packet that holds the most of @atoms, and returns how many that is. */
static size_t encode_atom_packet(struct encoder *encoder, const char *atoms)
{
	static const struct {
		const char *atoms;
		u8 header;
	} patterns[] = {
		{ "NNNNN", 0xd5 }, { "NENEN", 0xd6 }, { "ENENE", 0xd7 }, { "NEEEE", 0xf5 },
		{ "NEEE", 0xdc },  { "NNNN", 0xdd },  { "NENE", 0xde },	 { "ENEN", 0xdf },
	};
	static const u8 plain[] = { 0, 0xf6, 0xd8, 0xf8 };
	size_t length = strnlen(atoms, 24), run = 0;
	u8 bits = 0;

	while (run + 1 < length && atoms[run] == 'E')
		run++;
	if (run >= 3) {
		encode_byte(encoder, (atoms[run] == 'E' ? 0xc0 : 0xe0) + run - 3);
		return run + 1;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
		if (!strncmp(atoms, patterns[i].atoms, strlen(patterns[i].atoms))) {
			encode_byte(encoder, patterns[i].header);
			return strlen(patterns[i].atoms);
		}
	}
	length = MIN(length, 3);
	for (size_t i = 0; i < length; i++)
		bits |= (atoms[i] == 'E') << i;
	encode_byte(encoder, plain[length] | bits);
	return length;
}

void encode_atoms(struct encoder *encoder, const char *atoms)
{
	while (*atoms)
		atoms += encode_atom_packet(encoder, atoms);
}

void encode_exception(struct encoder *encoder, unsigned int type, u64 address, bool is_target)
{
	encode_byte(encoder, 0x06);
	encode_byte(encoder, type << 1 | (is_target ? 0x40 : 0x01));
	encode_address(encoder, address);
}

void encode_timestamp(struct encoder *encoder, u64 time)
{
	encode_byte(encoder, 0x02);
	for (int i = 0; i < 8; i++)
		encode_byte(encoder, 0x80 | time >> (7 * i));
	encode_byte(encoder, time >> 56);
}

static bool is_word(const char *word, const char *prefix, int base, u64 *value)
{
	return g_str_has_prefix(word, prefix) &&
	       g_ascii_string_to_unsigned(word + strlen(prefix), base, 0, UINT64_MAX, value, NULL);
}

static bool encode_setting(struct encoder *encoder, const char *word)
{
	u64 value;

	if (is_word(word, "tid:", 10, &value))
		encoder->tid = value;
	else if (is_word(word, "el:", 10, &value))
		encoder->level = value;
	else if (g_str_equal(word, "a32") || g_str_equal(word, "a64"))
		encoder->aarch32 = word[1] == '3';
	else
		return false;
	return true;
}

static void encode_word(struct encoder *encoder, const char *word)
{
	u64 value;

	if (is_word(word, "start:", 16, &value) || is_word(word, "sync:", 16, &value) ||
	    is_word(word, "on:", 16, &value) || is_word(word, "context:", 16, &value)) {
		if (word[0] == 's')
			encode_sync(encoder);
		if (word[0] == 'o' || word[1] == 't')
			encode_byte(encoder, 0x04);
		encode_context(encoder, value);
	} else if (is_word(word, "@", 16, &value)) {
		encode_address(encoder, value);
	} else if (is_word(word, "irq:", 16, &value) || is_word(word, "irq@", 16, &value) ||
		   is_word(word, "svc:", 16, &value)) {
		encode_exception(encoder, word[0] == 'i' ? 14 : 2, value, word[3] == '@');
	} else if (g_str_equal(word, "cycles:?")) {
		encode_byte(encoder, 0x0f);
	} else if (is_word(word, "cycles:", 10, &value)) {
		encode_le(encoder, 0x0e | (value - encoder->cycle_threshold) << 8, 2);
	} else if (g_str_has_prefix(word, "time:") && strchr(word, '+')) {
		guint header = encoder->bytes->len;

		encode_timestamp(encoder, g_ascii_strtoull(word + 5, NULL, 10));
		encoder->bytes->data[header] = 0x03;
		encode_byte(encoder, g_ascii_strtoull(strchr(word, '+') + 1, NULL, 10));
	} else if (is_word(word, "time:", 10, &value)) {
		encode_timestamp(encoder, value);
	} else if (g_str_equal(word, "info")) {
		encode_sync(encoder);
	} else if (is_word(word, "source:", 16, &value)) {
		encode_source(encoder, value);
	} else if (g_str_equal(word, "overflow")) {
		encode_le(encoder, 0x0500, 2);
	} else if (g_str_has_prefix(word, "raw:")) {
		for (word += 4; word[0] && word[1]; word += 2)
			encode_byte(encoder, g_ascii_xdigit_value(word[0]) << 4 |
						     g_ascii_xdigit_value(word[1]));
	} else if (!encode_setting(encoder, word)) {
		g_assert_cmpstr(word + strspn(word, "EN"), ==, "");
		encode_atoms(encoder, word);
	}
}

void encode(struct encoder *encoder, const char *words)
{
	g_auto(GStrv) list = g_strsplit_set(words, " ", -1);

	for (char **word = list; *word; word++)
		encode_word(encoder, *word);
}

/* Every other frame restates the ID. What is left of the last one goes to the null ID. */
void encode_frames(GByteArray *frames, u8 trace_id, const u8 *data, size_t size)
{
	for (bool with_id = true; size; with_id = !with_id) {
		u8 frame[16] = { trace_id << 1 | 1 };
		int at;

		for (at = with_id; at < 15 && size; at++, size--, data++) {
			if (size == 1 && at % 2 == 0 && at < 14) {
				/* A delayed ID: the byte after it is still ours. */
				frame[at] = 1;
				frame[at + 1] = *data;
				frame[15] |= 1 << at / 2;
			} else if (at % 2) {
				frame[at] = *data;
			} else {
				frame[at] = *data & ~1;
				frame[15] |= (*data & 1) << at / 2;
			}
		}
		if (at < 15 && at % 2 == 0)
			frame[at] = 1;
		g_byte_array_append(frames, frame, sizeof(frame));
	}
}
