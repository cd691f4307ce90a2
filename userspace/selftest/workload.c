// SPDX-License-Identifier: GPL-2.0
#include "userspace/selftest/workload.h"

#include <errno.h>
#include <glib.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME "trbe-selftest"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

/* userspace/selftest.mk builds the program. Only a tool for arm64 has one, or can trace. */
#ifdef PROGRAM_FILE
#define PROGRAM_BYTES ".incbin \"" PROGRAM_FILE "\"\n"
#else
#define PROGRAM_BYTES ""
#endif

extern const char selftest_program[] __attribute__((visibility("hidden")));
extern const char selftest_program_end[] __attribute__((visibility("hidden")));
__asm__(".pushsection .rodata\nselftest_program:\n" PROGRAM_BYTES
	"selftest_program_end:\n.popsection");

G_STATIC_ASSERT(offsetof(struct answer, begin) == ANSWER_BEGIN);

/* Returns a descriptor, or a negative errno. Kernels before 6.3 refuse MFD_EXEC, and imply it. */
static int open_program(void)
{
	ssize_t size = selftest_program_end - selftest_program, written;
	int fd = memfd_create(NAME, MFD_CLOEXEC | MFD_EXEC), error;

	if (fd < 0 && errno == EINVAL)
		fd = memfd_create(NAME, MFD_CLOEXEC);
	if (fd < 0)
		return -errno;
	written = write(fd, selftest_program, size);
	if (written == size)
		return fd;
	error = written < 0 ? errno : EFBIG;
	close(fd);
	return -error;
}

/* Returns an errno. The process gets no environment. */
static int spawn(int *pid, int socket)
{
	int program = open_program(), error;
	posix_spawn_file_actions_t actions;
	g_autofree char *path = NULL;

	if (program < 0)
		return -program;
	path = g_strdup_printf("/proc/self/fd/%d", program);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
	error = posix_spawn(pid, path, &actions, NULL, (char *[]){ NAME, NULL },
			    (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&actions);
	close(program);
	return error;
}

static char *await_answer(struct workload *workload)
{
	ssize_t size = TEMP_FAILURE_RETRY(
		recv(workload->socket, &workload->answer, sizeof(workload->answer), 0));

	return size == ANSWER_SIZE ? NULL : g_strdup("the workload was killed, or has crashed");
}

char *workload_start(struct workload *workload, int cpu)
{
	int ends[2], pid = 0, error;
	cpu_set_t only;

	*workload = (struct workload){ 0 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return g_strdup_printf("cannot make a socket: %s", g_strerror(errno));
	error = spawn(&pid, ends[1]);
	close(ends[1]);
	if (error) {
		close(ends[0]);
		return g_strdup_printf(
			"cannot start the workload from memory: %s; see vm.memfd_noexec, ulimit -a and the security module's policy",
			g_strerror(error));
	}
	workload->pid = pid;
	workload->socket = ends[0];

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(pid, sizeof(only), &only))
		return g_strdup_printf("cannot run on CPU %d: %s", cpu, g_strerror(errno));
	return await_answer(workload);
}

/* If the process has gone, the answer's absence says so. */
char *workload_run(struct workload *workload, uint32_t rounds)
{
	send(workload->socket, &rounds, sizeof(rounds), MSG_NOSIGNAL);
	workload->rounds += rounds;
	return await_answer(workload);
}

uint64_t workload_nanoseconds(const struct workload *workload)
{
	const struct answer *answer = &workload->answer;

	return (answer->end.tv_sec - answer->begin.tv_sec) * 1000000000LL + answer->end.tv_nsec -
	       answer->begin.tv_nsec;
}

void workload_end(struct workload *workload)
{
	if (!workload->pid)
		return;
	close(workload->socket);
	TEMP_FAILURE_RETRY(waitpid(workload->pid, NULL, 0));
	workload->pid = 0;
}
