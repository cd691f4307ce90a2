// SPDX-License-Identifier: GPL-2.0
/*
 * The decode and the log are both split into streams, one for each CPU or thread. Gaps cut a
 * decoded stream into stretches, and each stretch takes the earliest place in the log that fits it
 * after the one before. If any placement exists, that one does.
 */
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define UNKNOWN	  UINT64_MAX
#define HASH_BASE 0x9e3779b97f4a7c15ULL

struct branch {
	uint64_t from, to;
};

/* What was inferred for one gap. */
struct bridge {
	guint at;	    /* the index in decoded of the branch after it */
	guint first, count; /* in inferred */
};

struct stream {
	GArray *logged;	  /* indices into the log */
	GArray *decoded;  /* struct branch */
	GArray *cuts;	  /* the index in decoded of the branch after each gap */
	GArray *inferred; /* struct branch */
	GArray *bridges;
	guint judged;	      /* of the bridges */
	uint64_t shared_gaps; /* how many of the checker's it has been cut at */
	uint64_t time;	      /* of its last branch */
	bool exposed;	      /* some CPU was in a gap then, and the thread may go on there */
};

struct checker {
	const GArray *log;
	struct check_options options;
	GHashTable *streams;
	GHashTable *blind;    /* the CPUs whose last event is a gap that may hide any thread */
	uint64_t shared_gaps; /* gaps that any stream may have lost trace in */
	uint64_t logged, lost, untraced, decoded, unknown_targets, stretches, gaps;
	uint64_t bridged, misbridged, inferred;
};

static void free_stream(void *pointer)
{
	struct stream *s = pointer;

	g_array_unref(s->logged);
	g_array_unref(s->decoded);
	g_array_unref(s->cuts);
	g_array_unref(s->inferred);
	g_array_unref(s->bridges);
	g_free(s);
}

static void cut(struct stream *s)
{
	if (!s->cuts->len || g_array_index(s->cuts, guint, s->cuts->len - 1) != s->decoded->len)
		g_array_append_val(s->cuts, s->decoded->len);
}

/* NULL for a stream that is not to be checked. */
static struct stream *stream_of(struct checker *c, uint64_t cpu, uint64_t thread)
{
	uint64_t key = c->options.by == BY_CPU ? cpu : c->options.by == BY_THREAD ? thread : 0;
	struct stream *s = g_hash_table_lookup(c->streams, GUINT_TO_POINTER(key));

	if (c->options.only >= 0 && key != (uint64_t)c->options.only)
		return NULL;
	if (!s) {
		s = g_new0(struct stream, 1);
		s->logged = g_array_new(FALSE, FALSE, sizeof(guint));
		s->decoded = g_array_new(FALSE, FALSE, sizeof(struct branch));
		s->cuts = g_array_new(FALSE, FALSE, sizeof(guint));
		s->inferred = g_array_new(FALSE, FALSE, sizeof(struct branch));
		s->bridges = g_array_new(FALSE, FALSE, sizeof(struct bridge));
		g_hash_table_insert(c->streams, GUINT_TO_POINTER(key), s);
	}
	return s;
}

static void catch_up(const struct checker *c, struct stream *s)
{
	if (s->shared_gaps != c->shared_gaps)
		cut(s);
	s->shared_gaps = c->shared_gaps;
}

/* A JSON parser would take a minute over the lines of a long run, and these keys are flat. */
static const char *value_of(const char *line, const char *quoted_key)
{
	const char *at = strstr(line, quoted_key);

	if (!at)
		errx(2, "no %s in this line of \"trbe decode --json\": %.200s", quoted_key, line);
	for (at += strlen(quoted_key); *at == ' ' || *at == '"';)
		at++;
	return at;
}

static uint64_t number_of(const char *line, const char *quoted_key)
{
	const char *value = value_of(line, quoted_key);

	return g_ascii_isdigit(*value) ? strtoull(value, NULL, 0) : UNKNOWN;
}

/* An orphan's gap is not among these, since it stands for the orphan's children too. */
static bool hides_one_thread(const char *line)
{
	static const char *const causes[] = { "wrap", "untraced", "changed_code",
					      "ambiguous_image" };

	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
		if (g_str_has_prefix(value_of(line, "\"cause\":"), causes[i]))
			return true;
	return false;
}

static void add_gap(struct checker *c, const char *line, uint64_t cpu, uint64_t thread)
{
	/* A gap in a CPU's trace may hide any thread. */
	bool shared =
		c->options.by == BY_CPU ? cpu == UNKNOWN : cpu != UNKNOWN || thread == UNKNOWN;
	struct stream *s;

	c->gaps++;
	if (c->options.mode == CHECK_WANTED) {
		shared = thread == UNKNOWN || !hides_one_thread(line);
		if (shared)
			g_hash_table_add(c->blind, GUINT_TO_POINTER(cpu));
	}
	if (shared) {
		c->shared_gaps++;
		return;
	}
	s = stream_of(c, cpu, thread);
	if (s)
		cut(s);
}

static void add_bridge(struct checker *c, struct stream *s)
{
	struct bridge bridge = { .at = s->decoded->len, .first = s->inferred->len };

	g_array_append_val(s->bridges, bridge);
	c->bridged++;
}

static void add_inferred(struct checker *c, struct stream *s, const struct branch *branch)
{
	if (!s->bridges->len)
		errx(2, "an inferred branch follows no bridged gap");
	g_array_append_vals(s->inferred, branch, 1);
	g_array_index(s->bridges, struct bridge, s->bridges->len - 1).count++;
	c->inferred++;
}

/* A thread that goes to another CPU and comes back has a new timestamp. */
static void follow_exposure(struct checker *c, struct stream *s, uint64_t time)
{
	if (s->exposed && time != s->time)
		cut(s);
	s->exposed = g_hash_table_size(c->blind);
	s->time = time;
}

static void add_line(struct checker *c, const char *line)
{
	const char *type = value_of(line, "\"type\":");
	uint64_t cpu = number_of(line, "\"cpu\":"), thread = number_of(line, "\"tid\":");
	struct branch branch = { .to = UNKNOWN };
	struct stream *s;

	if (c->options.by == BY_DEFAULT)
		c->options.by = cpu == UNKNOWN ? BY_THREAD : BY_CPU;
	if (g_str_has_prefix(type, "gap")) {
		add_gap(c, line, cpu, thread);
		if (strstr(line, "\"bridged\":") && stream_of(c, cpu, thread))
			add_bridge(c, stream_of(c, cpu, thread));
		return;
	}
	g_hash_table_remove(c->blind, GUINT_TO_POINTER(cpu));
	s = stream_of(c, cpu, thread);
	if (s && g_str_has_prefix(type, "branch")) {
		branch.from = number_of(line, "\"from\":");
		branch.to = number_of(line, "\"to\":");
		c->unknown_targets += branch.to == UNKNOWN;
	} else if (s && c->options.exceptions && g_str_has_prefix(type, "exception")) {
		branch.from = number_of(line, "\"return_address\":");
	} else {
		return;
	}
	if (strstr(line, "\"inferred\":")) {
		add_inferred(c, s, &branch);
		return;
	}
	catch_up(c, s);
	if (c->options.mode == CHECK_WANTED)
		follow_exposure(c, s, number_of(line, "\"time\":"));
	g_array_append_val(s->decoded, branch);
	c->decoded++;
}

static void add_log(struct checker *c)
{
	unsigned int wanted = LOG_TRACED | (c->options.mode == CHECK_ORDERED ? 0 : LOG_UNTRACED);

	for (guint i = 0; i < c->log->len; i++) {
		const struct log_entry *entry = &g_array_index(c->log, struct log_entry, i);
		bool exception = c->options.exceptions && entry->kind == LOG_EXCEPTION;
		struct stream *s;

		if (!(entry->flags & wanted) || !(log_is_branch(entry) || exception))
			continue;
		s = stream_of(c, entry->cpu, entry->thread);
		if (!s)
			continue;
		g_array_append_val(s->logged, i);
		c->logged++;
		c->lost += entry->lost;
		c->untraced += !!(entry->flags & LOG_UNTRACED);
	}
}

/* A stretch of a stream's decode, and where in its log it may begin. */
struct search {
	const struct checker *checker;
	const struct stream *stream;
	const struct branch *branches;
	guint count;
	guint earliest, latest;
};

static const struct log_entry *logged(const struct search *s, guint position)
{
	guint index = g_array_index(s->stream->logged, guint, position);

	return &g_array_index(s->checker->log, struct log_entry, index);
}

static bool is_missing(const struct search *s, const struct log_entry *entry)
{
	return s->checker->options.mode != CHECK_ORDERED &&
	       (entry->lost || (entry->flags & LOG_UNTRACED));
}

/* What an entry is hashed as: no decoded branch comes from an odd address. */
static uint64_t symbol(const struct search *s, guint position)
{
	const struct log_entry *entry = logged(s, position);

	return is_missing(s, entry) ? 1 : entry->from & ~3ULL;
}

/* How many of the stretch's branches agree with the log from @position on. */
static guint agreement(const struct search *s, guint position)
{
	guint n = 0;

	while (n < s->count && position + n < s->stream->logged->len &&
	       s->branches[n].from == symbol(s, position + n) &&
	       (s->branches[n].to == UNKNOWN ||
		s->branches[n].to == (logged(s, position + n)->to & ~3ULL)))
		n++;
	return n;
}

/* Rabin and Karp's search, since loops make the plain one quadratic. */
static bool find(const struct search *s, guint *position)
{
	uint64_t wanted = 0, window = 0, power = 1;

	for (guint i = 0; i < s->count; i++) {
		wanted = wanted * HASH_BASE + s->branches[i].from;
		window = window * HASH_BASE + symbol(s, s->earliest + i);
		power *= HASH_BASE;
	}
	for (*position = s->earliest;; ++*position) {
		if (window == wanted && agreement(s, *position) == s->count)
			return true;
		if (*position == s->latest)
			return false;
		window = window * HASH_BASE + symbol(s, *position + s->count) -
			 power * symbol(s, *position);
	}
}

/* Shows where the stretch parts from the log, at the place where it agrees for longest. */
static void explain(const struct search *s, guint from, bool anchored)
{
	guint total = s->stream->logged->len, best = from, longest = agreement(s, from);

	for (guint position = from, n; !anchored && position < total; position += n / 2 + 1) {
		n = agreement(s, position);
		if (n > longest) {
			longest = n;
			best = position;
		}
	}
	fprintf(stderr, "  %u of its %u branches agree from the log's branch %u of %u; then\n",
		longest, s->count, best, total);
	if (longest < s->count)
		fprintf(stderr, "  decoded 0x%" PRIx64 " -> 0x%" PRIx64 "\n",
			s->branches[longest].from, s->branches[longest].to);
	if (best + longest < total) {
		const struct log_entry *entry = logged(s, best + longest);

		fprintf(stderr, "  logged  0x%" PRIx64 " -> 0x%" PRIx64 "%s\n", entry->from,
			entry->to,
			!is_missing(s, entry) ? "" :
			entry->lost	      ? ", which never reached the buffer" :
						", which was not traced");
	}
}

/* With no gap at its start or end, a stretch must touch that end of the log. */
static bool place(struct search *s, guint *position, bool at_start, bool at_end)
{
	guint total = s->stream->logged->len;

	if (s->count > total - *position || (at_start && at_end && s->count != total))
		return false;
	s->earliest = at_end ? total - s->count : *position;
	s->latest = at_start ? 0 : total - s->count;
	if (!find(s, position))
		return false;
	*position += s->count;
	return true;
}

/* A bridge is right only if it is all of the log from position @from up to @to. */
static bool spans(const struct search *s, const struct bridge *bridge, guint from, guint to)
{
	for (guint i = 0; i < bridge->count && from + i < to; i++) {
		const struct branch *branch =
			&g_array_index(s->stream->inferred, struct branch, bridge->first + i);
		const struct log_entry *entry = logged(s, from + i);

		if (branch->from != (entry->from & ~3ULL) || branch->to != (entry->to & ~3ULL))
			return false;
	}
	return bridge->count == to - from;
}

static bool check_stream(struct checker *c, guint key, struct stream *stream)
{
	bool anchors = c->options.mode != CHECK_ORDERED;
	struct search s = { .checker = c, .stream = stream };
	guint position = 0, first = 0;

	catch_up(c, stream);
	if (stream->exposed)
		cut(stream);
	for (guint i = 0; i <= stream->cuts->len; i++) {
		bool last = i == stream->cuts->len;
		guint end = last ? stream->decoded->len : g_array_index(stream->cuts, guint, i);
		guint from = position;

		s.count = end - first;
		s.branches = s.count ? &g_array_index(stream->decoded, struct branch, first) : NULL;
		c->stretches += s.count > 0;
		if (!place(&s, &position, anchors && !i, anchors && last)) {
			warnx("%s %u: the stretch after gap %u, from decoded branch %u, does not fit",
			      c->options.by == BY_CPU ? "CPU" : "thread", key, i, first);
			explain(&s, from, anchors && !i);
			return false;
		}
		for (; stream->judged < stream->bridges->len; stream->judged++) {
			const struct bridge *bridge =
				&g_array_index(stream->bridges, struct bridge, stream->judged);

			if (!i || bridge->at > first)
				break;
			c->misbridged += !spans(&s, bridge, from, position - s.count);
		}
		first = end;
	}
	return true;
}

bool check(const GArray *log, FILE *decode, struct check_options options)
{
	g_autoptr(GHashTable) streams = g_hash_table_new_full(NULL, NULL, NULL, free_stream);
	g_autoptr(GHashTable) blind = g_hash_table_new(NULL, NULL);
	struct checker c = { .log = log, .options = options, .streams = streams, .blind = blind };
	g_autofree char *line = NULL;
	size_t size = 0;
	GHashTableIter iterator;
	void *key, *stream;
	bool agrees = true;

	while (getline(&line, &size, decode) > 0)
		add_line(&c, line);
	add_log(&c);
	g_hash_table_iter_init(&iterator, streams);
	while (g_hash_table_iter_next(&iterator, &key, &stream))
		agrees &= check_stream(&c, GPOINTER_TO_UINT(key), stream);
	/* A window may hold nothing that a filter selects; the caller judges the totals. */
	if ((!c.decoded && options.mode != CHECK_WANTED) ||
	    (options.mode == CHECK_EQUAL && c.gaps)) {
		warnx(c.decoded ? "the decode has gaps" : "no branch was decoded");
		agrees = false;
	}
	printf("{\"logged\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"untraced\":%" PRIu64
	       ",\"decoded\":%" PRIu64 ",\"unknown_targets\":%" PRIu64 ",\"stretches\":%" PRIu64
	       ",\"gaps\":%" PRIu64 ",\"bridged\":%" PRIu64 ",\"misbridged\":%" PRIu64
	       ",\"inferred\":%" PRIu64 "}\n",
	       c.logged, c.lost, c.untraced, c.decoded, c.unknown_targets, c.stretches, c.gaps,
	       c.bridged, c.misbridged, c.inferred);
	return agrees;
}
