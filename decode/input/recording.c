// SPDX-License-Identifier: GPL-2.0
#include "decode/input/recording.h"

/*
 * A timestamp may seem to lie this far outside its AUX buffer: the kernel's clock and the converted
 * counter round differently, and the AUX record's time is taken close to the last timestamp.
 */
#define CLOCK_SLACK_NS 100000

static void clear_aux_buffer(void *aux)
{
	g_bytes_unref(((struct aux_buffer *)aux)->bytes);
}

GArray *recording_take_aux_buffers(struct recording *recording)
{
	GArray *aux_buffers = recording->aux_buffers;

	recording->trace_taken |= aux_buffers && aux_buffers->len;
	recording->aux_buffers = g_array_new(FALSE, FALSE, sizeof(struct aux_buffer));
	g_array_set_clear_func(recording->aux_buffers, clear_aux_buffer);
	return aux_buffers;
}

struct recording *recording_new(const char *name, struct reporter *reporter)
{
	struct recording *recording = g_new0(struct recording, 1);

	recording->name = g_strdup(name);
	recording->reporter = reporter;
	recording->units = g_ptr_array_new_with_free_func(g_free);
	recording->sideband = g_array_new(FALSE, FALSE, sizeof(struct sideband));
	recording->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	recording->strings = g_string_chunk_new(4096);
	recording->members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						   (GDestroyNotify)g_bytes_unref);
	recording->code_records = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	recording->stops = stops_new();
	recording->clock_id = DEFAULT_CLOCK;
	recording->clock_pairs = g_array_new(FALSE, FALSE, sizeof(struct clock_pair));
	recording->clock_knots = g_array_new(FALSE, FALSE, sizeof(struct clock_pair));
	recording_take_aux_buffers(recording);
	return recording;
}

void recording_free(struct recording *recording)
{
	spool_clear(&recording->samples);
	g_array_unref(recording->clock_pairs);
	g_array_unref(recording->clock_knots);
	g_clear_pointer(&recording->switches, g_hash_table_unref);
	g_hash_table_unref(recording->members);
	g_string_chunk_free(recording->strings);
	g_hash_table_unref(recording->build_ids);
	g_bytes_unref(recording->vdso);
	g_ptr_array_unref(recording->code_records);
	g_ptr_array_unref(recording->stops);
	g_array_unref(recording->sideband);
	g_array_unref(recording->aux_buffers);
	g_ptr_array_unref(recording->units);
	g_bytes_unref(recording->file);
	g_free(recording->folder);
	g_free(recording->name);
	g_free(recording);
}

const char *recording_intern(struct recording *recording, const void *text, size_t limit)
{
	g_autofree char *copy = g_strndup(text, strnlen(text, limit));

	return g_string_chunk_insert_const(recording->strings, copy);
}

static bool writes_timestamps(const struct unit *unit)
{
	return unit->config.configr & CONFIGR_TIMESTAMP;
}

void recording_add_trace(struct recording *recording, const struct aux_buffer *aux, GBytes *bytes)
{
	struct aux_buffer copy = *aux;

	copy.bytes = g_bytes_ref(bytes);
	recording->unstamped_trace |= !writes_timestamps(aux->unit);
	g_array_append_val(recording->aux_buffers, copy);
}

void recording_add_gap(struct recording *recording, const struct aux_buffer *where,
		       enum trbe_cause cause, u64 lost_bytes)
{
	struct aux_buffer gap = *where;

	gap.bytes = NULL;
	gap.cause = cause;
	gap.lost_bytes = lost_bytes;
	g_array_append_val(recording->aux_buffers, gap);
}

bool has_timestamps(const struct recording *recording)
{
	if (!recording->timed || !recording->clock.mult || recording->unstamped_trace)
		return false;
	for (guint i = 0; i < recording->units->len; i++)
		if (writes_timestamps(recording->units->pdata[i]))
			return true;
	return false;
}

/*
 * The conversion that the kernel gives is always to its default clock, even if the event uses
 * another.
 */
u64 counter_time(const struct recording *recording, u64 counter)
{
	const struct time_conv_body *clock = &recording->clock;

	if (!recording->timed || recording->clock_id != DEFAULT_CLOCK || !clock->mult || !counter)
		return 0;
	return convert_counter(clock, counter);
}

/*
 * A timestamp cannot always be trusted: old files do not say which counter the trace unit used, and
 * some hardware gives only zeros. In both cases the result falls outside the AUX buffer.
 */
u64 recording_time(const struct recording *recording, const struct aux_buffer *aux, u64 timestamp)
{
	u64 time = counter_time(recording, timestamp);

	if (!time || time + CLOCK_SLACK_NS < aux->begin || time > aux->end + CLOCK_SLACK_NS)
		return 0;
	return CLAMP(time, aux->begin, aux->end);
}
