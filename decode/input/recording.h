/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A recording is what the readers make of any input: the trace units, AUX buffers of trace, and
 * side-band records that say what code was where. A time is in nanoseconds of perf's clock if the
 * recording is timed. If not, it is a record's number in the file, which still gives the order.
 */
#ifndef TRBE_INPUT_RECORDING_H
#define TRBE_INPUT_RECORDING_H

#include "decode/base/reporter.h"
#include "decode/base/spool.h"
#include "decode/input/perf/format.h"
#include "decode/input/stops.h"

/* The registers that decide how a unit's trace reads. */
struct unit_config {
	u32 configr, idr0, idr1, idr2, idr8, devarch;
};

#define CONFIGR_CID	     BIT(6)
#define CONFIGR_VMID	     BIT(7)
#define CONFIGR_TIMESTAMP    BIT(11)
#define CONFIGR_RETURN_STACK BIT(12)
#define CONFIGR_VMIDOPT	     BIT(15)
#define CONFIGR_UNSUPPORTED  0x30706 /* data and conditional-instruction trace */

static inline bool is_ete(const struct unit_config *config)
{
	return FIELD(config->devarch, 15, 0) == 0x5a13;
}

/* Whether the unit has every feature of ETMv4.@minor. An ETE has those of every version. */
static inline bool is_at_least_etm(const struct unit_config *config, unsigned int minor)
{
	return is_ete(config) || FIELD(config->idr1, 11, 4) >= 0x40 + minor;
}

/* A trace unit: an ETE or an ETMv4. */
struct unit {
	struct unit_config config;
	int cpu;
	u8 trace_id;
	u32 sink;	/* the buffer that it writes to; trace IDs are unique only within one */
	bool announced; /* the driver gave the trace ID, which overrides the recorder's guess */
};

/* Why an AUX buffer may start in the middle of a packet stream, before any sync. */
enum aux_start {
	START_FRESH,	   /* no reason is known, so the bytes before the sync are a new gap */
	START_AFTER_GAP,   /* a gap precedes it, whose cause is in the AUX buffer */
	START_OVERWRITTEN, /* the ring overwrote its start, as is normal in an AUX snapshot */
};

/*
 * A stretch of one unit's trace with nothing missing inside it. With no bytes, it stands for a gap.
 */
struct aux_buffer {
	GBytes *bytes;
	const struct unit *unit;
	bool framed;	 /* the bytes are CoreSight frames, in which only the unit's ID counts */
	bool cut;	 /* a gap follows, so the last packet may be incomplete */
	bool one_thread; /* its ring follows @tid alone, whatever the context IDs say */
	enum aux_start start;
	enum trbe_cause cause;
	u64 lost_bytes;
	int cpu, pid, tid; /* the thread, if the event was tied to one */
	u64 begin, end;	   /* everything in it happened between these times */
	u64 position;	   /* the offset of its first byte in the ring or the buffer */
};

enum sideband_type {
	SIDEBAND_THREAD,      /* a thread exists, and perhaps has a new name */
	SIDEBAND_FORK,	      /* a thread has been created */
	SIDEBAND_EXEC,	      /* a process has dropped every mapping; with no ID, any may have */
	SIDEBAND_MMAP,	      /* a process has mapped code */
	SIDEBAND_KERNEL_MMAP, /* the kernel's text, or a module's */
	SIDEBAND_DUMP,	      /* memory as one CPU saw it, from an Arm snapshot */
	SIDEBAND_CODE,	      /* @dump is a struct code_body, and what follows it */
	SIDEBAND_BLIND,	      /* records are being missed, so no mapping can be relied on */
	SIDEBAND_SIGHTED,     /* the end of that */
};

struct sideband {
	enum sideband_type type;
	u64 time;
	int pid, tid;
	int parent_pid, parent_tid;
	const char *name; /* of the thread or the file; lives as long as the recording */
	u64 start, size, offset;
	u64 inode, generation; /* or 0 */
	struct build_id build_id;
	bool writable, shared; /* of a mapping */
	bool found;	       /* the recorder came upon it, and did not see it made */
	int cpu;	       /* of a dump */
	GBytes *dump;	       /* its file, which the recording holds; NULL if that is missing */
};

/* perf's default clock, the scheduler's. It alone can be computed from the system counter. */
#define DEFAULT_CLOCK (-1)

struct recording {
	char *name;
	char *folder; /* if the input is one */
	GBytes *file; /* the perf.data, if the input is one */
	struct reporter *reporter;

	GPtrArray *units;
	GArray *aux_buffers; /* in the order of their beginnings */
	GArray *sideband;    /* in time order; machine_update() takes them out */
	struct trbe_totals totals;

	/*
	 * Set for an Arm snapshot, which is counted as Arm's own tools count it: where the trace
	 * contradicts a memory dump there is a gap, but OpenCSD's ranges after it still count.
	 */
	bool literal;
	bool aux_snapshots;   /* the rings were overwritten, and saved on demand */
	bool timed;	      /* the records carry times */
	bool unstamped_trace; /* some trace came from a unit that writes no timestamps */
	struct time_conv_body clock;
	int clock_id;			       /* what perf's clock is, or DEFAULT_CLOCK */
	GArray *clock_pairs;		       /* of struct clock_pair, ascending */
	GArray *clock_knots;		       /* those of them that are far enough apart */
	u64 wall_lead;			       /* CLOCK_REALTIME less CLOCK_MONOTONIC, or 0 */
	GHashTable *switches;		       /* see switches.h; NULL if none were recorded */
	const char *hostname, *release, *arch; /* of the traced machine, or NULL */
	GHashTable *build_ids;		       /* by file name */
	GBytes *vdso;			       /* if the capture carries it */
	GPtrArray *code_records;	       /* holds the @dump of each SIDEBAND_CODE */
	GPtrArray *stops;		       /* of struct stop, in time order */

	/* For a live stream, which cannot be read a second time. */
	struct spool samples; /* see keep_branch_sample() */
	bool ended;	      /* no more records will come */
	bool trace_taken;     /* some of its AUX buffers have been handed out */

	GStringChunk *strings;
	GHashTable *members; /* the bytes of each file read from an Arm snapshot, by path */
};

/* Whether the records come from a recorder that is running now, on this machine. */
static inline bool is_live(const struct recording *recording)
{
	return !recording->file && !recording->folder;
}

/* Whether more records may still come. */
static inline bool is_growing(const struct recording *recording)
{
	return is_live(recording) && !recording->ended;
}

struct recording *recording_new(const char *name, struct reporter *reporter);
void recording_free(struct recording *recording);

/* Hands over the AUX buffers that have gathered, and starts an empty array. */
GArray *recording_take_aux_buffers(struct recording *recording);

/*
 * Whether all of the trace has timestamps that can be put on perf's clock. Events in trace without
 * them have only the time at which their AUX buffer began, which must not be compared with real
 * times. A unit that wrote no trace does not matter.
 */
bool has_timestamps(const struct recording *recording);

/* Converts a value of the system counter to perf's clock. Returns 0 if that cannot be done. */
u64 counter_time(const struct recording *recording, u64 counter);

/* Converts a trace timestamp. Returns 0 if it is not on perf's clock or not within @aux. */
u64 recording_time(const struct recording *recording, const struct aux_buffer *aux, u64 timestamp);

/* For the readers of each format. */
const char *recording_intern(struct recording *recording, const void *text, size_t limit);
void recording_add_trace(struct recording *recording, const struct aux_buffer *aux, GBytes *bytes);
void recording_add_gap(struct recording *recording, const struct aux_buffer *where,
		       enum trbe_cause cause, u64 lost_bytes);

#endif
