// SPDX-License-Identifier: GPL-2.0
#include "decode/input/snapshot/arm_snapshot.h"

#include "decode/base/file.h"
#include "decode/input/frames.h"
#include "decode/input/snapshot/ini_file.h"
#include "decode/input/trace_port.h"

#define INDEX	    "snapshot.ini"
#define MAX_DEVICES 1024

struct arm_snapshot {
	struct recording *recording;
	GPtrArray *devices; /* of struct ini_file */
	GPtrArray *cores;   /* those of @devices; the index serves as the CPU number */
	struct ini_file *trace;
	const struct ini_file *m_profile; /* a core that was left out for that */
	guint first_unit;		  /* of the buffer being read */
};

bool is_arm_snapshot(const char *folder)
{
	g_autofree char *path = g_build_filename(folder, INDEX, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool is_arm_snapshot_index(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	return g_str_equal(name, INDEX) && g_file_test(path, G_FILE_TEST_EXISTS);
}

/*
 * Maps a file that the INI files name; the recording keeps it. No name can lead outside the folder.
 * Debuggers on Windows write backslashes in them.
 */
static GBytes *map_member(struct arm_snapshot *snapshot, const char *name, struct trbe_error *err)
{
	g_autofree char *given = g_strdelimit(g_strdup(name), "\\", '/');
	g_autofree char *path = path_in_root(given);
	struct recording *recording = snapshot->recording;
	GBytes *bytes = g_hash_table_lookup(recording->members, path);
	int ret = bytes ? 0 : map_file(recording->folder, path, &bytes);

	if (ret) {
		set_error(err, ret, "%s/%s: %s; the snapshot needs this file, inside its folder",
			  recording->folder, given, file_error(ret));
		return NULL;
	}
	if (!g_hash_table_contains(recording->members, path))
		g_hash_table_insert(recording->members, g_steal_pointer(&path), bytes);
	return bytes;
}

static struct ini_file *read_ini(struct arm_snapshot *snapshot, const char *name,
				 struct trbe_error *err)
{
	g_autofree char *path = g_build_filename(snapshot->recording->folder, name, NULL);
	GBytes *text = map_member(snapshot, name, err);

	return text ? ini_file_parse(path, text, err) : NULL;
}

/* A dump whose file is missing costs only the trace that runs through it. */
static int read_dump(struct arm_snapshot *snapshot, const struct ini_file *core,
		     const char *section, struct trbe_error *err)
{
	const char *file = ini_get(core, section, "file", err);
	struct recording *recording = snapshot->recording;
	struct sideband dump = { .type = SIDEBAND_DUMP, .cpu = (int)snapshot->cores->len };
	struct trbe_error problem;

	if (!file || ini_get_number(core, section, "address", true, &dump.start, err) ||
	    ini_get_number(core, section, "offset", false, &dump.offset, err) ||
	    ini_get_number(core, section, "length", false, &dump.size, err))
		return -EBADMSG;

	dump.name = recording_intern(recording, file, SIZE_MAX);
	dump.dump = map_member(snapshot, file, &problem);
	if (dump.dump) {
		size_t size = g_bytes_get_size(dump.dump);

		if (!dump.size)
			dump.size = size - MIN(size, dump.offset);
	} else {
		report_warning(recording->reporter, "%s", problem.message);
	}
	g_array_append_val(recording->sideband, dump);
	return 0;
}

/* Each [dump...] line starts a dump, even if another has the same name. */
static int read_dumps(struct arm_snapshot *snapshot, const struct ini_file *core,
		      struct trbe_error *err)
{
	const struct ini_entry *entry;
	unsigned int header = 0;
	int ret = 0;

	for_each_item(entry, core->entries) {
		struct ini_file *part;

		if (ret || entry->header == header || !same_name(entry->key, "file") ||
		    g_ascii_strncasecmp(entry->section, "dump", 4) != 0)
			continue;
		header = entry->header;
		part = ini_file_part(core, entry);
		ret = read_dump(snapshot, part, entry->section, err);
		ini_file_free(part);
	}
	return ret;
}

static int read_device(struct arm_snapshot *snapshot, const char *file, struct trbe_error *err)
{
	struct ini_file *device = read_ini(snapshot, file, err);

	if (!device)
		return -EBADMSG;
	g_ptr_array_add(snapshot->devices, device);

	if (!ini_get(device, "device", "name", err))
		return -EBADMSG;
	if (!same_name(ini_find(device, "device", "class") ?: "", "core"))
		return 0;

	if (read_dumps(snapshot, device, err))
		return -EBADMSG;
	g_ptr_array_add(snapshot->cores, device);
	return 0;
}

static int read_index(struct arm_snapshot *snapshot, const struct ini_file *index,
		      struct trbe_error *err)
{
	const char *metadata = ini_get(index, "trace", "metadata", err);
	const struct ini_entry *entry;

	if (!metadata)
		return -EBADMSG;
	for_each_item(entry, index->entries) {
		if (!same_name(entry->section, "device_list"))
			continue;
		if (snapshot->devices->len == MAX_DEVICES)
			return set_error(err, -EBADMSG, "%s: more than %d devices; list fewer",
					 index->path, MAX_DEVICES);
		if (!*entry->value)
			return set_error(err, -EBADMSG, "%s: [%s] has no %s; add it", index->path,
					 entry->section, entry->key);
		if (read_device(snapshot, entry->value, err))
			return -EBADMSG;
	}
	snapshot->trace = read_ini(snapshot, metadata, err);
	return snapshot->trace ? 0 : -EBADMSG;
}

static int cpu_of_source(struct arm_snapshot *snapshot, const char *source)
{
	const struct ini_entry *entry;

	for_each_item(entry, snapshot->trace->entries) {
		if (!same_name(entry->section, "core_trace_sources") ||
		    !same_name(entry->value, source))
			continue;
		for (guint cpu = 0; cpu < snapshot->cores->len; cpu++)
			if (same_name(ini_find(snapshot->cores->pdata[cpu], "device", "name"),
				      entry->key))
				return (int)cpu;
	}
	report_warning(
		snapshot->recording->reporter,
		"%s: [core_trace_sources] gives '%s' no core among the devices, so that it has no code; make the names agree",
		snapshot->trace->path, source);
	return TRBE_NO_ID;
}

static int read_register(const struct ini_file *source, const char *name, bool required, u32 *value,
			 struct trbe_error *err)
{
	u64 number = *value;
	int ret = ini_get_number(source, "regs", name, required, &number, err);

	*value = number;
	return ret;
}

/* Its trace has the packets of the others, but its exceptions and their returns mean other things. */
static bool is_m_profile(const struct ini_file *core)
{
	return ini_find(core, "regs", "xPSR") ||
	       g_regex_match_simple("^(cortex-?m|arm-?v[0-9.]+e?-?m|sc[0-9]|star)",
				    ini_find(core, "device", "type") ?: "",
				    G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Instructions that were traced and are left out are a loss. */
static void add_unsupported(struct arm_snapshot *snapshot, int cpu)
{
	struct aux_buffer where = { .cpu = cpu, .pid = TRBE_NO_ID, .tid = TRBE_NO_ID };

	recording_add_gap(snapshot->recording, &where, TRBE_CAUSE_UNSUPPORTED, 0);
}

static int read_source(struct arm_snapshot *snapshot, const struct ini_file *source,
		       struct trbe_error *err)
{
	const char *type = ini_find(source, "device", "type") ?: "";
	bool ete = !g_ascii_strncasecmp(type, "ETE", 3);
	struct unit unit = { .config.devarch = ete ? 0x47705a13 : 0 };
	struct unit_config *config = &unit.config;
	u32 id = 0;

	if (!ete && g_ascii_strncasecmp(type, "ETM4", 4) != 0) {
		report_warning(
			snapshot->recording->reporter,
			"%s: a source of type '%s' is left out; only ETE and ETM4 are decoded",
			source->path, type);
		if (g_regex_match_simple("^(ETM|PTM|PFT)", type, G_REGEX_CASELESS | G_REGEX_RAW, 0))
			add_unsupported(snapshot, TRBE_NO_ID);
		return 0;
	}
	if (read_register(source, "TRCCONFIGR", true, &config->configr, err) ||
	    read_register(source, "TRCTRACEIDR", true, &id, err) ||
	    read_register(source, "TRCIDR0", true, &config->idr0, err) ||
	    read_register(source, "TRCIDR1", true, &config->idr1, err) ||
	    read_register(source, "TRCIDR2", true, &config->idr2, err) ||
	    read_register(source, "TRCIDR8", false, &config->idr8, err) ||
	    read_register(source, "TRCDEVARCH", false, &config->devarch, err))
		return -EBADMSG;

	unit.trace_id = FIELD(id, 6, 0);
	unit.cpu = cpu_of_source(snapshot, ini_find(source, "device", "name"));
	if (unit.cpu != TRBE_NO_ID && is_m_profile(snapshot->cores->pdata[unit.cpu])) {
		snapshot->m_profile = snapshot->cores->pdata[unit.cpu];
		add_unsupported(snapshot, unit.cpu);
		return 0;
	}
	g_ptr_array_add(snapshot->recording->units, g_memdup2(&unit, sizeof(unit)));
	return 0;
}

static void leave_out(struct arm_snapshot *snapshot, const char *buffer)
{
	report_warning(
		snapshot->recording->reporter,
		"%s: [source_buffers] gives '%s' no source among the devices, so that it is left out; make the names agree",
		snapshot->trace->path, buffer);
	add_unsupported(snapshot, TRBE_NO_ID);
}

/* An Arm snapshot with only one buffer need not say which sources write to it. */
static int read_sources(struct arm_snapshot *snapshot, const char *buffer, bool only,
			struct trbe_error *err)
{
	bool any = false;

	snapshot->first_unit = snapshot->recording->units->len;
	for (guint i = 0; i < snapshot->devices->len; i++) {
		const struct ini_file *device = snapshot->devices->pdata[i];
		const char *target = ini_find(snapshot->trace, "source_buffers",
					      ini_find(device, "device", "name"));

		if (!same_name(ini_find(device, "device", "class") ?: "", "trace_source") ||
		    !(target ? same_name(target, buffer) : only))
			continue;
		any = true;
		if (read_source(snapshot, device, err))
			return -EBADMSG;
	}
	if (!any)
		leave_out(snapshot, buffer);
	return 0;
}

static const struct unit *unit_in_frames(void *context, u8 trace_id, struct aux_buffer *aux)
{
	struct arm_snapshot *snapshot = context;
	GPtrArray *units = snapshot->recording->units;

	for (guint i = snapshot->first_unit; i < units->len; i++) {
		const struct unit *unit = units->pdata[i];

		if (unit->trace_id == trace_id) {
			aux->cpu = unit->cpu;
			return unit;
		}
	}
	report_warning(snapshot->recording->reporter,
		       "%s: trace ID %#x is not that of an ETE or ETM4 source, and is left out",
		       snapshot->trace->path, trace_id);
	return NULL;
}

static int read_buffer(struct arm_snapshot *snapshot, const char *section, struct trbe_error *err)
{
	struct aux_buffer aux = { .cpu = TRBE_NO_ID, .pid = TRBE_NO_ID, .tid = TRBE_NO_ID };
	const char *format = ini_find(snapshot->trace, section, "format") ?: "coresight";
	const char *file = ini_get(snapshot->trace, section, "file", err);
	struct recording *recording = snapshot->recording;
	GBytes *bytes = file ? map_member(snapshot, file, err) : NULL;
	g_autoptr(GBytes) frames = NULL;
	int ret = bytes && same_name(format, "dstream_coresight") ?
			  frames_from_port(bytes, true, &frames) :
			  0;

	if (!bytes)
		return -EBADMSG;
	if (ret)
		return set_error(err, -EBADMSG, "%s/%s: %s", recording->folder, file,
				 trace_port_error(ret));
	recording->totals.trace_bytes += g_bytes_get_size(bytes);

	if (frames || same_name(format, "coresight")) {
		frames_add(recording, &aux, frames ?: bytes, unit_in_frames, snapshot);
		return 0;
	}
	if (!same_name(format, "source_data") || recording->units->len > snapshot->first_unit + 1)
		return set_error(
			err, -EBADMSG,
			"%s: [%s] has format '%s'; it must be coresight, dstream_coresight, or source_data from a single source",
			snapshot->trace->path, section, format);

	aux.unit = recording->units->pdata[snapshot->first_unit];
	aux.cpu = aux.unit->cpu;
	if (g_bytes_get_size(bytes))
		recording_add_trace(recording, &aux, bytes);
	return 0;
}

/* Maps a buffer that is not decoded, since trbe_pack() copies only the files that were mapped. */
static void keep_buffer(struct arm_snapshot *snapshot, const char *section)
{
	const char *file = ini_find(snapshot->trace, section, "file");

	if (file)
		map_member(snapshot, file, NULL);
}

/* Whether the list @outer, with commas, has @inner in it. */
static bool lists(const char *outer, const char *inner)
{
	g_autofree char *list = g_strdup_printf(",%s,", outer);
	g_autofree char *item = g_strdup_printf(",%s,", inner);

	return strcasestr(list, item);
}

/* @names lists the snapshot's buffers. */
static int check_result(struct arm_snapshot *snapshot, const char *wanted, const char *names,
			struct trbe_error *err)
{
	g_auto(GStrv) items = g_strsplit(wanted ?: "", ",", -1);
	bool any = snapshot->recording->units->len;

	for (char **item = items; *item; item++)
		if (!lists(names, *item))
			return set_error(err, -EBADMSG,
					 "%s: there is no buffer '%s'; the buffers are: %s",
					 snapshot->trace->path, *item, names);
	if (snapshot->m_profile && !any)
		return set_error(
			err, -ENOTSUP,
			"%s: this is an M-profile core, and only A- and R-profile trace is decoded; use OpenCSD's trc_pkt_lister",
			snapshot->m_profile->path);
	if (snapshot->m_profile)
		report_warning(
			snapshot->recording->reporter,
			"%s: an M-profile core is left out; only A- and R-profile trace is decoded",
			snapshot->m_profile->path);
	if (!any)
		return set_error(
			err, -EBADMSG,
			"%s: [source_buffers] has no ETE or ETM4 source for %s; the buffers are: %s",
			snapshot->trace->path, wanted ?: "any buffer", names);
	return 0;
}

static int read_buffers(struct arm_snapshot *snapshot, const char *wanted, struct trbe_error *err)
{
	const char *list = ini_get(snapshot->trace, "trace_buffers", "buffers", err);
	g_autoptr(GString) names = g_string_new(NULL);
	GPtrArray *units = snapshot->recording->units;
	g_auto(GStrv) sections = NULL;

	if (!list)
		return -EBADMSG;
	sections = g_strsplit(list, ",", -1);
	for (char **section = sections; *section; section++) {
		const char *name;

		if (!*g_strstrip(*section))
			continue;
		for (char **earlier = sections; earlier < section; earlier++)
			if (same_name(*earlier, *section))
				return set_error(err, -EBADMSG,
						 "%s: [trace_buffers] lists %s twice; list it once",
						 snapshot->trace->path, *section);
		name = ini_get(snapshot->trace, *section, "name", err);
		if (!name)
			return -EBADMSG;
		g_string_append_printf(names, "%s%s", names->len ? "," : "", name);
		if (wanted && !lists(wanted, name)) {
			keep_buffer(snapshot, *section);
			continue;
		}
		if (read_sources(snapshot, name, !sections[1], err) ||
		    (units->len > snapshot->first_unit && read_buffer(snapshot, *section, err)))
			return -EBADMSG;
	}
	return check_result(snapshot, wanted, names->str, err);
}

int arm_snapshot_read(struct recording *recording, const char *wanted, struct trbe_error *err)
{
	g_autoptr(GPtrArray) devices =
		g_ptr_array_new_with_free_func((GDestroyNotify)ini_file_free);
	g_autoptr(GPtrArray) cores = g_ptr_array_new();
	struct arm_snapshot snapshot = { .recording = recording,
					 .devices = devices,
					 .cores = cores };
	struct ini_file *index = read_ini(&snapshot, INDEX, err);
	int ret = index ? read_index(&snapshot, index, err) : -EBADMSG;

	recording->literal = !index || !ini_find(index, "snapshot", IMPORTED_KEY);
	if (!ret)
		ret = read_buffers(&snapshot, wanted, err);
	ini_file_free(snapshot.trace);
	ini_file_free(index);
	return ret;
}
