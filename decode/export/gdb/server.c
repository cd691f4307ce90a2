// SPDX-License-Identifier: GPL-2.0
/* Answers GDB's requests from a replay. An empty reply tells GDB that we do not know a request. */
#include <stdlib.h>
#include <trbe/replay.h>

#include "decode/export/gdb/connection.h"
#include "decode/export/gdb/files.h"
#include "decode/export/gdb/threads.h"

#define REFUSED "E01"

struct trbe_gdb {
	struct connection *connection;
};

struct server {
	struct trbe_capture *capture;
	struct connection *connection;
	struct replay *replay;
	struct program *program;
	struct thread_views *views;
	GString *reply;
	bool done;

	int stopped;   /* the thread that was last reported */
	int examined;  /* the one whose registers and memory GDB reads */
	int resumed;   /* the only one that is to move; or 0 for all */
	bool stepping; /* the last motion was a step that GDB made for its own sake */
	bool warned;   /* of the value that "finish" prints */
	GArray *breakpoints;
	GPtrArray *open_files;
	GPtrArray *told; /* the modules as GDB last read them */
};

static void say(struct server *server, const char *text)
{
	g_string_append(server->reply, text);
}

static void list_features(struct server *server, const char *arguments G_GNUC_UNUSED)
{
	g_string_append_printf(
		server->reply,
		"PacketSize=%x;QStartNoAckMode+;swbreak+;vContSupported+;ReverseStep+;ReverseContinue+;"
		"qXfer:features:read+;qXfer:threads:read+;qXfer:auxv:read+;qXfer:exec-file:read+;"
		"qXfer:libraries-svr4:read+",
		GDB_PACKET_SIZE);
}

static void stop_acknowledging(struct server *server, const char *arguments G_GNUC_UNUSED)
{
	connection_stop_acknowledging(server->connection);
	say(server, "OK");
}

static void describe_threads(struct server *server, GString *text)
{
	g_autoptr(GArray) tids = replay_threads(server->replay, server->stopped);
	const int *tid;

	g_string_append(text, "<threads>");
	for_each_item(tid, tids) {
		g_string_append_printf(text, "<thread id=\"%x\" name=", *tid);
		append_attribute(text, trbe_thread_name(server->capture, *tid) ?: "");
		g_string_append(text, "/>");
	}
	g_string_append(text, "</threads>");
}

/* Returns false if there is no such object. */
static bool describe(struct server *server, const char *object, GString *text)
{
	const struct program *program = server->program;

	if (g_str_has_prefix(object, "features:read:target.xml:")) {
		describe_registers(text);
	} else if (g_str_has_prefix(object, "threads:read:")) {
		describe_threads(server, text);
	} else if (g_str_has_prefix(object, "auxv:read:")) {
		describe_auxv(program, text);
	} else if (g_str_has_prefix(object, "exec-file:read:")) {
		g_string_append(text, program->executable->path);
	} else if (g_str_has_prefix(object, "libraries-svr4:read:")) {
		describe_libraries(program, text);
		g_ptr_array_set_size(server->told, 0);
		g_ptr_array_extend(server->told, program->current, NULL, NULL);
	} else {
		return false;
	}
	return true;
}

/* OBJECT:read:ANNEX:OFFSET,LENGTH */
static void transfer(struct server *server, const char *arguments)
{
	g_autoptr(GString) text = g_string_new(NULL);
	u64 part[2], offset, size;

	/* GDB hangs up if a request that we have offered gets the empty reply. */
	if (g_str_has_prefix(arguments, "exec-file:read:") && !server->program->executable)
		return say(server, REFUSED);
	if (!describe(server, arguments, text))
		return;
	read_numbers(strrchr(arguments, ':') + 1, part, G_N_ELEMENTS(part));
	offset = MIN(part[0], text->len);
	size = MIN(MIN(part[1], GDB_PAYLOAD_SIZE), text->len - offset);
	say(server, offset + size < text->len ? "m" : "l");
	append_binary(server->reply, text->str + offset, size);
}

static void use_file(struct server *server, const char *arguments)
{
	serve_file(server->program, server->open_files, arguments, server->reply);
}

/* Returns 0 for "any thread" and for "all". */
static int read_thread(const char *text)
{
	return CLAMP(g_ascii_strtoll(text, NULL, 16), 0, INT_MAX);
}

static void choose_examined(struct server *server, const char *arguments)
{
	server->examined = read_thread(arguments) ?: server->stopped;
	say(server, "OK");
}

static void choose_resumed(struct server *server, const char *arguments)
{
	server->resumed = read_thread(arguments);
	say(server, "OK");
}

static void name_current(struct server *server, const char *arguments)
{
	if (!*arguments)
		g_string_append_printf(server->reply, "QC%x", server->stopped);
}

static void check_thread(struct server *server, const char *arguments)
{
	g_autoptr(GArray) tids = replay_threads(server->replay, server->stopped);
	const int *tid;

	for_each_item(tid, tids)
		if (*tid == read_thread(arguments))
			return say(server, "OK");
	say(server, REFUSED);
}

static void give_registers(struct server *server, const char *arguments G_GNUC_UNUSED)
{
	read_registers(server->views, server->examined, server->reply);
}

static void give_memory(struct server *server, const char *arguments)
{
	u64 part[2];

	read_numbers(arguments, part, G_N_ELEMENTS(part));
	read_memory(server->views, server->examined, part[0], MIN(part[1], GDB_PAYLOAD_SIZE),
		    server->reply);
	if (!server->reply->len)
		say(server, REFUSED);
}

static void set_breakpoint(struct server *server, const char *arguments, bool wanted)
{
	GArray *all = server->breakpoints;
	u64 address = g_ascii_strtoull(arguments, NULL, 16);
	size_t at = count_while(i, all->len, g_array_index(all, u64, i) < address);
	bool present = at < all->len && g_array_index(all, u64, at) == address;

	if (is_kernel_address(address))
		return say(server, REFUSED);
	if (wanted && !present)
		g_array_insert_val(all, at, address);
	else if (!wanted && present)
		g_array_remove_index(all, at);
	say(server, "OK");
}

static void insert_breakpoint(struct server *server, const char *arguments)
{
	set_breakpoint(server, arguments, true);
}

static void remove_breakpoint(struct server *server, const char *arguments)
{
	set_breakpoint(server, arguments, false);
}

static G_GNUC_PRINTF(2, 3) void tell_user(struct server *server, const char *format, ...)
{
	g_autofree char *message = NULL, *printable = NULL, *line = NULL;
	va_list args;

	va_start(args, format);
	message = g_strdup_vprintf(format, args);
	va_end(args);
	printable = trbe_printable(message);
	line = g_strconcat("trbe: ", printable, NULL);
	connection_print(server->connection, line);
}

static void explain_gap(struct server *server, const struct trbe_event *event)
{
	const struct trbe_gap *gap = &event->gap;
	g_autoptr(GString) where = g_string_new(NULL);

	if (event->tid != TRBE_NO_ID)
		g_string_append_printf(where, ", thread %d", event->tid);
	if (event->cpu != TRBE_NO_ID)
		g_string_append_printf(where, ", CPU %d", event->cpu);
	if (gap->address != TRBE_NO_ADDRESS)
		g_string_append_printf(where, ", at 0x%" PRIx64, gap->address);
	if (gap->image)
		g_string_append_printf(where, ", in %s", trbe_image_name(gap->image));
	tell_user(server, "stopped at a gap (%s%s): %s", trbe_cause_name(gap->cause), where->str,
		  gap->cause == TRBE_CAUSE_OVERWRITTEN && event->tid == TRBE_NO_ID ?
			  "The ring overwrote what ran between two snapshots." :
			  trbe_cause_meaning(gap->cause));
	tell_user(server, "repeat the command to cross it; breakpoints inside it are missed");
}

/* Free the result with free(). NULL if the capture does not say. */
static char *ending_text(const struct server *server)
{
	const struct trbe_stop *stop = replay_ending(server->replay);

	return stop ? trbe_stop_text(stop, trbe_thread_name(server->capture, stop->tid)) : NULL;
}

static void explain_edge(struct server *server, bool backward)
{
	g_autofree char *ending = ending_text(server);

	if (!backward)
		tell_user(server, "the trace ends here%s%s", ending ? "; " : "", ending ?: "");
	else if (replay_has_start(server->replay))
		tell_user(server, "the program starts here");
	else if (server->capture->recording->totals.overwritten_bytes)
		tell_user(server,
			  "the trace starts here; the ring has overwritten what came before");
	else
		tell_user(server, "the trace starts here");
}

/* GDB follows the dynamic linker by itself, unless that ran in a gap or is not at hand. */
static void check_libraries(struct server *server, u64 pc)
{
	const struct module *module =
		server->told->len ? program_module_at(server->program, pc) : NULL;

	for (guint i = 0; module && i < server->told->len; i++)
		if (is_same_file(module, server->told->pdata[i]))
			return;
	if (!module)
		return;
	tell_user(server, "%s was at this address then; run 'sharedlibrary' to load its symbols",
		  module->path);
	g_ptr_array_set_size(server->told, 0);
}

/*
 * After "finish", GDB prints 0 for a value in a register that is unavailable. No reply prevents
 * that. The command shows as a run that no step led to, and that ends just after a call.
 */
static void check_finish(struct server *server, const struct motion *motion, u64 pc)
{
	const u8 *code;
	size_t size;

	if (server->warned || server->stepping || motion->backward)
		return;
	code = program_read(server->program, pc - A64_SIZE, &size);
	server->warned = code && size >= A64_SIZE && is_call(a64_decode(load32(code), 0).kind);
	if (server->warned)
		tell_user(
			server,
			"the trace has no return values, and the 0 that GDB gives for them is false; 'set print finish off' hides it");
}

static void report_stop(struct server *server, const char *arguments G_GNUC_UNUSED)
{
	g_string_append_printf(server->reply, "T05thread:%x;", server->stopped);
}

static void move_and_report(struct server *server, struct motion motion)
{
	struct halt halt;
	u64 pc;

	motion.alone = motion.alone && motion.tid;
	motion.tid = motion.tid ?: server->examined;
	motion.breakpoints = server->breakpoints;
	halt = thread_views_move(server->views, &motion);
	server->stopped = server->examined = halt.tid;
	pc = thread_pc(server->views, halt.tid);
	check_libraries(server, pc);
	if (halt.reason == HALT_BREAKPOINT)
		check_finish(server, &motion, pc);
	server->stepping = motion.step && !motion.alone;

	if (halt.reason == HALT_INTERRUPTED) {
		tell_user(server, "the search was given up, and nothing has moved");
		g_string_append_printf(server->reply, "T02thread:%x;", halt.tid);
		return;
	}
	report_stop(server, NULL);
	if (halt.reason == HALT_BREAKPOINT)
		say(server, "swbreak:;");
	if (halt.reason == HALT_BREAKPOINT || halt.reason == HALT_STEPPED)
		return;

	say(server, motion.backward ? "replaylog:begin;" : "replaylog:end;");
	if (halt.reason == HALT_GAP)
		explain_gap(server, &halt.gap);
	else if (halt.reason == HALT_EDGE)
		explain_edge(server, motion.backward);
	else
		tell_user(server, "thread %d has no %s trace", halt.tid,
			  motion.backward ? "earlier" : "later");
}

static void move(struct server *server, struct motion motion)
{
	move_and_report(server, motion);
	connection_show_lines(server->connection);
}

/* "bs" names no thread. Unless GDB has locked one, it means the one that it last looked at. */
static void go_back(struct server *server, const char *arguments)
{
	if (g_str_equal(arguments, "s") || g_str_equal(arguments, "c"))
		move(server, (struct motion){ .backward = true,
					      .step = *arguments == 's',
					      .alone = true,
					      .tid = server->resumed });
}

/* Actions such as "s:THREAD;c". The signals that GDB may pass with C and S change nothing. */
static void go_forward(struct server *server, const char *arguments)
{
	g_auto(GStrv) actions = g_strsplit(arguments, ";", 0);
	struct motion motion = { .alone = g_strv_length(actions) == 1 };

	for (char **action = actions; *action && !motion.step; action++) {
		const char *thread = strchr(*action, ':');

		motion.step = g_ascii_tolower(**action) == 's';
		if (!motion.step && g_ascii_tolower(**action) != 'c')
			return say(server, REFUSED);
		if (thread && (motion.step || action == actions))
			motion.tid = read_thread(thread + 1);
	}
	move(server, motion);
}

static void leave(struct server *server, const char *arguments G_GNUC_UNUSED)
{
	server->done = true;
	say(server, "OK");
}

/* The first whose prefix fits answers: with its function, or else with its reply. */
static const struct request {
	const char *prefix;
	void (*answer)(struct server *server, const char *arguments);
	const char *reply;
} requests[] = {
	{ "m", .answer = give_memory },
	{ "g", .answer = give_registers },
	{ "Z0,", .answer = insert_breakpoint },
	{ "z0,", .answer = remove_breakpoint },
	{ "vCont;", .answer = go_forward },
	{ "b", .answer = go_back },
	{ "Hg", .answer = choose_examined },
	{ "Hc", .answer = choose_resumed },
	{ "T", .answer = check_thread },
	{ "?", .answer = report_stop },
	{ "qC", .answer = name_current },
	{ "qXfer:", .answer = transfer },
	{ "vFile:", .answer = use_file },
	{ "qSupported", .answer = list_features },
	{ "QStartNoAckMode", .answer = stop_acknowledging },
	{ "D", .answer = leave },
	{ "vKill", .answer = leave },
	{ "vCont?", .reply = "vCont;c;C;s;S" },
	{ "qAttached", .reply = "1" },
	{ "qSymbol:", .reply = "OK" },
	/* Watchpoints, and all that would change the past. */
	{ "Z2,", .reply = REFUSED },
	{ "Z3,", .reply = REFUSED },
	{ "Z4,", .reply = REFUSED },
	{ "G", .reply = REFUSED },
	{ "P", .reply = REFUSED },
	{ "M", .reply = REFUSED },
};

static void answer(struct server *server, const char *packet)
{
	g_string_truncate(server->reply, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
		const struct request *request = &requests[i];

		if (!g_str_has_prefix(packet, request->prefix))
			continue;
		if (request->answer)
			request->answer(server, packet + strlen(request->prefix));
		else
			say(server, request->reply);
		break;
	}
	connection_reply(server->connection, server->reply);
}

static void serve(struct server *server, const struct trbe_replay_opts *opts)
{
	g_autofree char *ending = ending_text(server);
	const char *packet;

	if (opts->ready)
		opts->ready(opts->context, ending);
	server->program = replay_program(server->replay);
	server->stopped = server->examined = replay_first_thread(server->replay);
	server->views = thread_views_new(server->replay);
	server->reply = g_string_new(NULL);
	server->breakpoints = g_array_new(FALSE, FALSE, sizeof(u64));
	server->open_files = open_files_new();
	server->told = g_ptr_array_new();

	/* "k" kills the target, and has no reply. */
	while (!server->done && (packet = connection_receive(server->connection)) &&
	       !g_str_equal(packet, "k"))
		answer(server, packet);

	g_ptr_array_unref(server->told);
	g_ptr_array_unref(server->open_files);
	g_array_unref(server->breakpoints);
	g_string_free(server->reply, TRUE);
	thread_views_free(server->views);
}

static bool is_interrupted(void *connection)
{
	return connection_interrupted(connection);
}

int trbe_replay(struct trbe_capture *capture, struct trbe_gdb *gdb,
		const struct trbe_replay_opts *opts, struct trbe_error *err)
{
	struct server server = { .capture = capture, .connection = gdb->connection };
	struct replay_setup setup = { .interrupt = { is_interrupted, gdb->connection } };
	struct trbe_replay_opts copy;
	struct trbe_error problem;
	int ret = copy_opts(&copy, sizeof(copy), opts, err);

	if (ret)
		return ret;
	setup.pid = copy.pid;
	setup.tid = copy.tid;
	server.replay = replay_new(capture, &setup, &problem);
	if (!server.replay)
		return set_error(err, problem.code, "%s", problem.message);
	serve(&server, &copy);
	replay_free(server.replay);

	ret = connection_error(gdb->connection);
	return ret ? set_error(err, ret, "the connection to GDB failed: %s", g_strerror(-ret)) : 0;
}

struct trbe_gdb *trbe_gdb_new(int in, int out)
{
	struct trbe_gdb *gdb = g_new(struct trbe_gdb, 1);

	gdb->connection = connection_new(in, out);
	return gdb;
}

void trbe_gdb_print(struct trbe_gdb *gdb, const char *line)
{
	connection_print(gdb->connection, line);
}

void trbe_gdb_free(struct trbe_gdb *gdb)
{
	if (gdb)
		connection_free(gdb->connection);
	g_free(gdb);
}
