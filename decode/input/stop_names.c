// SPDX-License-Identifier: GPL-2.0
/* Stops in words. Signals and their codes have arm64's numbers, whatever machine decodes. */
#include "decode/input/stops.h"

enum {
	ARM64_SIGILL = 4,
	ARM64_SIGBUS = 7,
	ARM64_SIGSEGV = 11,
};

const char *trbe_stop_name(enum trbe_stop_kind kind)
{
	static const char *const names[] = {
		[TRBE_STOP_ATTACH] = "attach", [TRBE_STOP_SNAPSHOT] = "snapshot",
		[TRBE_STOP_CALL] = "call",     [TRBE_STOP_SLOW_CALL] = "slow_call",
		[TRBE_STOP_CRASH] = "crash",   [TRBE_STOP_KILLED] = "killed",
		[TRBE_STOP_EXIT] = "exit",
	};

	return kind < G_N_ELEMENTS(names) ? names[kind] : "unknown";
}

const char *trbe_signal_name(int signal)
{
	static const char *const names[] = {
		NULL,	    "SIGHUP",  "SIGINT",    "SIGQUIT", "SIGILL",  "SIGTRAP",   "SIGABRT",
		"SIGBUS",   "SIGFPE",  "SIGKILL",   "SIGUSR1", "SIGSEGV", "SIGUSR2",   "SIGPIPE",
		"SIGALRM",  "SIGTERM", "SIGSTKFLT", "SIGCHLD", "SIGCONT", "SIGSTOP",   "SIGTSTP",
		"SIGTTIN",  "SIGTTOU", "SIGURG",    "SIGXCPU", "SIGXFSZ", "SIGVTALRM", "SIGPROF",
		"SIGWINCH", "SIGIO",   "SIGPWR",    "SIGSYS",
	};

	return (unsigned int)signal < G_N_ELEMENTS(names) ? names[signal] : NULL;
}

static const char *fault_meaning(int signal, int code)
{
	static const struct {
		int signal, code;
		const char *text;
	} meanings[] = {
		{ ARM64_SIGSEGV, 1, "nothing is mapped at" },
		{ ARM64_SIGSEGV, 2, "no permission for" },
		{ ARM64_SIGSEGV, 9, "wrong memory tag for" },
		{ ARM64_SIGBUS, 1, "misaligned address" },
		{ ARM64_SIGBUS, 2, "no memory behind" },
		{ ARM64_SIGILL, 1, "undefined instruction at" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++)
		if (meanings[i].signal == signal && meanings[i].code == code)
			return meanings[i].text;
	return "at";
}

static void add_signal(GString *text, const struct trbe_stop *stop)
{
	if (trbe_signal_name(stop->signal))
		g_string_append(text, trbe_signal_name(stop->signal));
	else
		g_string_append_printf(text, "signal %d", stop->signal);
	if (stop->fault_address != TRBE_NO_ADDRESS)
		g_string_append_printf(text, " (%s 0x%" PRIx64 ")",
				       fault_meaning(stop->signal, stop->code),
				       stop->fault_address);
}

static void add_duration(GString *text, u64 ns)
{
	if (ns < 1000000)
		g_string_append_printf(text, "%" PRIu64 " us", ns / 1000);
	else
		g_string_append_printf(text, "%" PRIu64 ".%03" PRIu64 " ms", ns / 1000000,
				       ns / 1000 % 1000);
}

char *trbe_stop_text(const struct trbe_stop *stop, const char *thread_name)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const char *function = stop->function ?: "a function";

	if (stop->tid != TRBE_NO_ID)
		g_string_append_printf(text, "thread %d ", stop->tid);
	if (stop->tid != TRBE_NO_ID && thread_name)
		g_string_append_printf(text, "(%s) ", thread_name);
	g_string_append_printf(text, "%sprocess %d ", text->len ? "of " : "", stop->pid);

	switch (stop->kind) {
	case TRBE_STOP_ATTACH:
		g_string_append(text, "was attached to");
		break;
	case TRBE_STOP_SNAPSHOT:
		g_string_append(text, "was running at a snapshot");
		break;
	case TRBE_STOP_CALL:
		g_string_append_printf(text, "called %s", function);
		break;
	case TRBE_STOP_SLOW_CALL:
		g_string_append(text, "spent ");
		add_duration(text, stop->time - stop->call_begin);
		g_string_append_printf(text, " in a call of %s", function);
		break;
	case TRBE_STOP_CRASH:
	case TRBE_STOP_KILLED:
		g_string_append(text,
				stop->kind == TRBE_STOP_CRASH ? "crashed with " : "was killed by ");
		add_signal(text, stop);
		break;
	case TRBE_STOP_EXIT:
		g_string_append_printf(text, "exited with status %d", stop->exit_status);
		break;
	}
	return trbe_printable(text->str);
}
