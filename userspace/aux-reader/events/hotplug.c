// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/events/hotplug.h"

#include <errno.h>
#include <glib.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define KERNEL_GROUP 1
#define ONLINE_CPU   "online@/devices/system/cpu/cpu"

int hotplug_open(void)
{
	/* Other uevents, which containers make in bursts, must not fill the socket. */
	struct sock_filter only_online[] = {
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 'o' << 8 | 'n', 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { G_N_ELEMENTS(only_online), only_online };
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);
	int ret;

	if (fd < 0)
		return -errno;
	if (!setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) &&
	    !bind(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}

bool hotplug_next(int fd, int *cpu)
{
	char text[sizeof(ONLINE_CPU) + 16];
	ssize_t size;

	while ((size = recv(fd, text, sizeof(text) - 1, 0)) >= 0) {
		text[size] = '\0';
		if (g_str_has_prefix(text, ONLINE_CPU)) {
			*cpu = strtol(text + strlen(ONLINE_CPU), NULL, 10);
			return true;
		}
	}
	*cpu = -1;
	return errno == ENOBUFS;
}
