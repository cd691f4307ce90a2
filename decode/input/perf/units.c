// SPDX-License-Identifier: GPL-2.0
#include "decode/input/perf/units.h"

#define ETMV3_PARAMETERS_V0 4
#define ETMV4_PARAMETERS_V0 (CS_ETM_AUTHSTATUS + 1)

struct unit *unit_on_cpu(struct recording *recording, int cpu)
{
	for (guint i = 0; i < recording->units->len; i++) {
		struct unit *unit = recording->units->pdata[i];

		if (unit->cpu == cpu)
			return unit;
	}
	return NULL;
}

static struct unit_config read_config(u64 magic, const u8 *data, u64 count)
{
	u64 words[CS_ETE_PARAMETERS] = { 0 };

	memcpy(words, data, 8 * MIN(count, CS_ETE_PARAMETERS));
	return (struct unit_config){
		.configr = words[CS_ETM_CONFIGR],
		.idr0 = words[CS_ETM_IDR0],
		.idr1 = words[CS_ETM_IDR1],
		.idr2 = words[CS_ETM_IDR2],
		.idr8 = words[CS_ETM_IDR8],
		.devarch = magic == CS_ETM_MAGIC_ETE ? words[CS_ETE_DEVARCH] : 0,
	};
}

static void add_unit(struct recording *recording, u64 magic, int cpu, const u8 *data, u64 count)
{
	struct unit *unit = g_new0(struct unit, 1);

	unit->cpu = cpu;
	unit->trace_id = FIELD(load64(data + 8 * CS_ETM_TRACEIDR), 6, 0);
	unit->config = read_config(magic, data, count);
	g_ptr_array_add(recording->units, unit);
}

/* Returns the size of one CPU's block, or 0 if it is damaged. */
static size_t read_cpu(struct recording *recording, u64 version, const u8 *data, size_t size)
{
	size_t head = version ? 24 : 16;
	u64 magic, count;

	if (size < head)
		return 0;
	magic = load64(data);
	if (version)
		count = load64(data + 16);
	else
		count = magic == CS_ETM_MAGIC_ETMV3 ? ETMV3_PARAMETERS_V0 : ETMV4_PARAMETERS_V0;
	if (count > (size - head) / 8)
		return 0;

	if (magic == CS_ETM_MAGIC_ETMV4 || magic == CS_ETM_MAGIC_ETE) {
		if (count < ETMV4_PARAMETERS_V0)
			return 0;
		add_unit(recording, magic, (int)load64(data + 8), data + head, count);
	} else if (magic != CS_ETM_MAGIC_ETMV3) {
		return 0;
	}
	return head + 8 * count;
}

static int damaged(struct recording *recording, struct trbe_error *err)
{
	return set_error(
		err, -EBADMSG,
		"%s: the description of the trace units is damaged; copy or record the file again",
		recording->name);
}

int units_read_info(struct recording *recording, const struct perf_record *record,
		    struct trbe_error *err)
{
	struct auxtrace_info_body info;
	size_t used = sizeof(info);

	if (record->size >= 4 && load32(record->body) != AUXTRACE_CS_ETM)
		return set_error(
			err, -EBADMSG,
			"%s: this is another kind of AUX trace, such as Intel PT or SPE; record with -e cs_etm//",
			recording->name);
	if (!perf_record_get(record, &info) || recording->units->len)
		return damaged(recording, err);
	if (info.version > CS_ETM_VERSION)
		return set_error(err, -EBADMSG,
				 "%s: its cs_etm metadata has version %" PRIu64
				 ", and the newest known is %d; upgrade trbe",
				 recording->name, info.version, CS_ETM_VERSION);

	for (u32 i = 0; i < info.cpus; i++) {
		size_t size =
			read_cpu(recording, info.version, record->body + used, record->size - used);

		if (!size)
			return damaged(recording, err);
		used += size;
	}
	if (!recording->units->len)
		return set_error(
			err, -EBADMSG,
			"%s: no CPU in it has an ETE or an ETMv4; decode ETMv3 and PTM trace with perf",
			recording->name);
	return 0;
}

void units_read_late(struct recording *recording, const struct perf_record *record)
{
	struct {
		char magic[8];
		u64 kind, cpu, count;
	} head;
	struct unit *unit;

	if (!perf_record_get(record, &head) ||
	    memcmp(head.magic, LATE_UNIT_MAGIC, sizeof(head.magic)) != 0 ||
	    head.count > (record->size - sizeof(head)) / 8)
		return;
	unit = unit_on_cpu(recording, (int)head.cpu);
	if (unit)
		unit->config = read_config(head.kind, record->body + sizeof(head), head.count);
}

void units_read_hw_id(struct recording *recording, const struct perf_record *record)
{
	struct unit *unit = unit_on_cpu(recording, record->cpu);
	u64 id;

	if (!unit || !perf_record_get(record, &id) || FIELD(id, 63, 60))
		return;
	unit->trace_id = FIELD(id, 6, 0);
	unit->sink = FIELD(id, 59, 56) ? FIELD(id, 39, 8) : 0;
	unit->announced = true;
}

const struct unit *unit_for_raw_trace(struct recording *recording, int cpu)
{
	const struct unit *unit = unit_on_cpu(recording, cpu);

	if (unit || cpu != TRBE_NO_ID || !recording->units->len)
		return unit;

	/* Before 6.4, a per-thread recording does not say where the thread ran. */
	unit = recording->units->pdata[0];
	for (guint i = 1; i < recording->units->len; i++) {
		const struct unit *other = recording->units->pdata[i];

		if (memcmp(&unit->config, &other->config, sizeof(unit->config)) != 0)
			report_warning(
				recording->reporter,
				"%s: the CPUs' trace units differ, and the file does not say which ran; taking CPU %d's. Record with --sample-cpu",
				recording->name, unit->cpu);
	}
	return unit;
}

const struct unit *unit_by_trace_id(struct recording *recording, u8 trace_id, int cpu)
{
	const struct unit *writer = unit_on_cpu(recording, cpu);
	const struct unit *best = NULL;
	int best_rank = -1;

	for (guint i = 0; i < recording->units->len; i++) {
		const struct unit *unit = recording->units->pdata[i];
		int rank = 4 * unit->announced + 2 * (writer && unit->sink == writer->sink) +
			   (unit == writer);

		if (unit->trace_id == trace_id && rank > best_rank) {
			best = unit;
			best_rank = rank;
		}
	}
	return best;
}
