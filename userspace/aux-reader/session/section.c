// SPDX-License-Identifier: GPL-2.0
/* A thread traces parts of its own execution. */
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "decode/base/util.h"
#include "userspace/aux-reader/session/record.h"

struct trbe_section {
	int fd;
	struct trbe_recording *recording; /* NULL once it is finished */
	struct trbe_capture *capture;
};

struct trbe_section *trbe_section_new(const struct trbe_section_opts *opts, struct trbe_error *err)
{
	struct trbe_record_opts record = { .size = sizeof(record) };
	g_autofree struct trbe_section *section = g_new0(struct trbe_section, 1);
	struct trbe_section_opts given;

	if (copy_opts(&given, sizeof(given), opts, err))
		return NULL;
	section->capture = trbe_open_stream("section", NULL, err);
	if (!section->capture)
		return NULL;
	record.output = given.output;
	record.ring_size = given.ring_size;
	record.stream = section->capture;

	section->recording = record_this_thread(&record, &section->fd, err);
	if (section->recording)
		return g_steal_pointer(&section);
	trbe_close(section->capture);
	return NULL;
}

/* The system call is made here, so that no function of the C library appears in the trace. */
static inline __attribute__((always_inline)) int control(int fd, unsigned long request)
{
#ifdef __aarch64__
	register long x0 __asm__("x0") = fd;
	register long x1 __asm__("x1") = request;
	register long x2 __asm__("x2") = 0;
	register long x8 __asm__("x8") = SYS_ioctl;

	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x8) : "memory");
	return x0;
#else
	return ioctl(fd, request, 0) ? -errno : 0;
#endif
}

int trbe_section_begin(struct trbe_section *section)
{
	return control(section->fd, PERF_EVENT_IOC_ENABLE);
}

int trbe_section_end(struct trbe_section *section)
{
	return control(section->fd, PERF_EVENT_IOC_DISABLE);
}

struct trbe_capture *trbe_section_finish(struct trbe_section *section, struct trbe_error *err)
{
	int ret = 0;

	if (section->recording) {
		trbe_section_end(section);
		section->fd = -1;
		trbe_record_stop(section->recording);
		do
			ret = trbe_record_wait(section->recording, err);
		while (ret > 0);
		g_clear_pointer(&section->recording, trbe_record_free);
	}
	return ret ? NULL : section->capture;
}

void trbe_section_free(struct trbe_section *section)
{
	if (!section)
		return;
	trbe_section_finish(section, NULL);
	trbe_close(section->capture);
	g_free(section);
}
