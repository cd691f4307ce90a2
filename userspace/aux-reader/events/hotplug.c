// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/events/hotplug.h"

#include <errno.h>
#include <glib.h>
#include <linux/netlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define KERNEL_GROUP 1
#define BUFFER_SIZE  (8 << 20)
#define ONLINE_CPU   "online@/devices/system/cpu/cpu"

int hotplug_open(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);
	int size = BUFFER_SIZE, ret;

	if (fd < 0)
		return -errno;
	/*
	 * Containers make uevents in bursts. A socket filter would keep those out, but the kernel
	 * would compile it to code that no record announces, and run that in traced tasks.
	 */
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	if (!bind(fd, (struct sockaddr *)&address, sizeof(address)))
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
