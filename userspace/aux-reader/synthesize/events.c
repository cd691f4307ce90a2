// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/synthesize/events.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "decode/input/recording.h"
#include "userspace/aux-reader/events/branches.h"
#include "userspace/aux-reader/host.h"

/* A record's size has 16 bits. */
#define MAX_BODY_SIZE (UINT16_MAX - 64)

#define ARCHID_ETE 0x5a13

#define CONFIGR_BROADCAST BIT(3)
#define CONFIGR_CYCLES	  BIT(4)

/* Appends a record with @body, and empties @body for the next one. */
static void flush(GByteArray *bytes, u32 type, GByteArray *body)
{
	append_record(bytes, type, 0, body->data, body->len, NULL, NULL);
	g_byte_array_set_size(body, 0);
}

static void describe_kind(GByteArray *bytes, const struct events *events, unsigned int kind)
{
	const struct perf_event_attr *attr = &events->kinds[kind].attr;
	g_autoptr(GByteArray) body = g_byte_array_new();
	const struct event *event;

	g_byte_array_append(body, (const u8 *)attr, attr->size);
	for (unsigned int i = 0; i < events->nr_channels; i++)
		for_each_item(event, events->channels[i].events)
			if (event->kind == kind)
				append_u64(body, event->id);
	flush(bytes, RECORD_ATTR, body);
}

static void describe_rings(GByteArray *bytes, const struct events *events)
{
	g_autoptr(GByteArray) body = g_byte_array_new();
	const struct event *event;

	for (unsigned int i = 0; i < events->nr_channels; i++) {
		const struct channel *channel = &events->channels[i];

		for_each_item(event, channel->events) {
			struct id_index_entry entry = { event->id, i, channel->cpu, event->tid };

			append_u64(body, 1);
			append_value(body, entry);
			flush(bytes, RECORD_ID_INDEX, body);
		}
	}
}

static void describe_text(GByteArray *bytes, enum perf_feature feature, const char *text)
{
	g_autoptr(GByteArray) body = g_byte_array_new();

	append_u64(body, feature);
	append_string(body, text, 1);
	flush(bytes, RECORD_FEATURE, body);
}

static void describe_features(GByteArray *bytes, const struct events *events)
{
	g_autoptr(GByteArray) body = g_byte_array_new();
	struct utsname names;

	uname(&names);
	describe_text(bytes, FEATURE_HOSTNAME, names.nodename);
	describe_text(bytes, FEATURE_OSRELEASE, names.release);
	describe_text(bytes, FEATURE_ARCH, names.machine);

	append_u64(body, FEATURE_NRCPUS);
	append_u32(body, sysconf(_SC_NPROCESSORS_CONF));
	append_u32(body, events->online->len);
	flush(bytes, RECORD_FEATURE, body);

	/* perf matches a description to an event by its first ID. */
	append_u64(body, FEATURE_EVENT_DESC);
	append_u32(body, events->nr_kinds);
	append_u32(body, events->kinds->attr.size);
	for (unsigned int i = 0; i < events->nr_kinds; i++) {
		const struct event_kind *kind = &events->kinds[i];

		g_byte_array_append(body, (const u8 *)&kind->attr, kind->attr.size);
		append_u32(body, 1);
		append_string(body, kind->name, 1);
		append_u64(body, g_array_index(events->channels->events, struct event, i).id);
	}
	flush(bytes, RECORD_FEATURE, body);
}

static void describe_clock(GByteArray *bytes, const struct perf_event_mmap_page *page)
{
	struct time_conv_body clock = read_perf_clock(page);

	if (clock.has_zero)
		append_record(bytes, RECORD_TIME_CONV, 0, &clock, sizeof(clock), NULL, NULL);
	append_clock_pair(bytes);
}

/* The driver does not show TRCCONFIGR, but promises to set just what the terms ask for. */
static u64 configuration(const struct perf_event_attr *attr)
{
	static const struct {
		const char *term;
		u64 bits;
	} terms[] = {
		{ "branch_broadcast", CONFIGR_BROADCAST },
		{ "cycacc", CONFIGR_CYCLES },
		{ "contextid1", CONFIGR_CID },
		{ "contextid2", CONFIGR_VMID | CONFIGR_VMIDOPT },
		{ "timestamp", CONFIGR_TIMESTAMP },
		{ "retstack", CONFIGR_RETURN_STACK },
	};
	u64 configr = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(terms); i++) {
		struct perf_event_attr alone = { 0 };

		if (pmu_set_term(&alone, terms[i].term, UINT64_MAX) && attr->config & alone.config)
			configr |= terms[i].bits;
	}
	return configr;
}

/* The ID registers are those of the CPU @like. An ETMv4's block lacks TRCDEVARCH. */
static void describe_unit(GByteArray *body, int cpu, int like, u64 configr)
{
	static const char *const files[CS_ETE_PARAMETERS] = {
		[CS_ETM_IDR0] = "trcidr/trcidr0",	    [CS_ETM_IDR1] = "trcidr/trcidr1",
		[CS_ETM_IDR2] = "trcidr/trcidr2",	    [CS_ETM_IDR8] = "trcidr/trcidr8",
		[CS_ETM_AUTHSTATUS] = "mgmt/trcauthstatus", [CS_ETE_DEVARCH] = "mgmt/trcdevarch",
		[CS_ETE_TS_SOURCE] = "ts_source",
	};
	u64 devarch = host_number(0, PMU_DIR "/cpu%d/%s", like, files[CS_ETE_DEVARCH]);
	bool is_ete = FIELD(devarch, 15, 0) == ARCHID_ETE;

	append_u64(body, is_ete ? CS_ETM_MAGIC_ETE : CS_ETM_MAGIC_ETMV4);
	append_u64(body, cpu);
	append_u64(body, CS_ETE_PARAMETERS - !is_ete);
	append_u64(body, configr);
	/* A guess at the trace ID, as perf's is. It is right before Linux 6.3; later ones send it. */
	append_u64(body, 0x10 + 2 * (cpu % 48));
	for (int i = CS_ETM_IDR0; i < CS_ETE_PARAMETERS; i++)
		if (is_ete || i != CS_ETE_DEVARCH)
			append_u64(body, host_number(0, PMU_DIR "/cpu%d/%s", like, files[i]));
}

static int describe_units(GByteArray *bytes, const struct events *events, struct trbe_error *err)
{
	const struct perf_event_attr *attr = &events->kinds[KIND_TRACE].attr;
	struct auxtrace_info_body info = {
		.type = AUXTRACE_CS_ETM,
		.version = CS_ETM_VERSION,
		.cpus = events->sources->len + events->offline->len,
		.pmu_type = attr->type,
		.snapshot = events->aux_snapshots,
	};
	g_autoptr(GByteArray) body = g_byte_array_new();
	u64 configr = configuration(attr);
	const int *cpu;

	append_value(body, info);
	for_each_item(cpu, events->sources)
		describe_unit(body, *cpu, *cpu, configr);
	for_each_item(cpu, events->offline)
		describe_unit(body, *cpu, g_array_index(events->sources, int, 0), configr);
	if (body->len > MAX_BODY_SIZE)
		return set_error(err, -E2BIG,
				 "perf.data cannot describe %u trace units; trace fewer CPUs",
				 info.cpus);
	flush(bytes, RECORD_AUXTRACE_INFO, body);
	return 0;
}

struct record_id synthesized_id(const struct events *events)
{
	const struct channel *channel = events->channels;

	return (struct record_id){
		.pid = -1,
		.tid = -1,
		.cpu = channel->cpu,
		.id = g_array_index(channel->events, struct event, KIND_SIDEBAND).id,
	};
}

void synthesize_late_unit(GByteArray *bytes, const struct events *events, int cpu)
{
	g_autoptr(GByteArray) body = g_byte_array_new();

	if (!host_has(PMU_DIR "/cpu%d", cpu))
		return;
	g_byte_array_append(body, (const u8 *)LATE_UNIT_MAGIC, strlen(LATE_UNIT_MAGIC));
	describe_unit(body, cpu, cpu, configuration(&events->kinds[KIND_TRACE].attr));
	flush(bytes, RECORD_OWN, body);
}

int synthesize_events(GByteArray *bytes, const struct events *events, struct trbe_error *err)
{
	size_t ids = 0;

	for (unsigned int i = 0; i < events->nr_channels; i++)
		ids += events->channels[i].events->len / events->nr_kinds + 1;
	if (sizeof(struct perf_event_attr) + ids * sizeof(u64) > MAX_BODY_SIZE)
		return set_error(
			err, -E2BIG,
			"cannot attach: threads times CPUs may be 8000 at most; trace whole CPUs, or start the program under the recorder");
	for (unsigned int i = 0; i < events->nr_kinds; i++)
		describe_kind(bytes, events, i);
	describe_features(bytes, events);
	if (events->nr_kinds > KIND_BRBE_SNAPSHOTS)
		branches_describe_snapshots(bytes);
	describe_clock(bytes, events->channels->ring.control);
	describe_rings(bytes, events);
	append_mark(bytes, (struct mark_body){
				   .type = MARK_STARTED,
				   .flags = driver_is_ours() ? MARK_EACH_STRETCH : 0,
				   .cpu = TRBE_NO_ID,
				   .pid = TRBE_NO_ID,
			   });
	return describe_units(bytes, events, err);
}
