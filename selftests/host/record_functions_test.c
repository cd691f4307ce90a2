// SPDX-License-Identifier: GPL-2.0
/* Finding functions by name, with this program as the subject and its own pointers as the truth. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "userspace/aux-reader/trigger/functions.h"

int mangled(int x) __asm__("_ZN5outer5innerEi");
int mangled(int x)
{
	return x + 1;
}

int copied(int x) __asm__("original.isra.0");
int copied(int x)
{
	return x + 2;
}

/* Looks both in the running process and in the program's file. */
static void expect_at(const char *name, const void *address)
{
	struct trbe_record_opts opts[] = { { .pid = getpid() }, { .program = "/proc/self/exe" } };

	for (size_t i = 0; i < G_N_ELEMENTS(opts); i++) {
		g_autoptr(GArray) sites = sites_new();
		const struct site *site;

		g_assert_cmpint(sites_find(sites, name, &opts[i], NULL), ==, 0);
		g_assert_cmpuint(sites->len, ==, 1);
		site = &g_array_index(sites, struct site, 0);
		g_assert_cmphex(site_address(site, getpid()), ==, (uintptr_t)address);
		g_assert_cmpuint(site->size, >, 0);
	}
}

static void test_found(void)
{
	expect_at("test_found", test_found);
	expect_at("test_found@/proc/self/exe", test_found);
	expect_at("g_test_run", dlsym(RTLD_NEXT, "g_test_run"));
	expect_at("_ZN5outer5innerEi", mangled);
	expect_at("outer::inner", mangled);
	expect_at("outer::inner(int)", mangled);
	expect_at("original", copied);
}

static void expect_error(const char *name, const char *message)
{
	struct trbe_record_opts opts = { .pid = getpid() };
	g_autoptr(GArray) sites = sites_new();
	struct trbe_error err;

	g_assert_cmpint(sites_find(sites, name, &opts, &err), <, 0);
	g_assert_nonnull(strstr(err.message, message));
}

static void test_not_found(void)
{
	expect_error("test_fou", "write test_fou@FILE");
	expect_error("", "no function");
	expect_error("outer::inner(long)", "no function");
	expect_error("main@/no/such/file", "/no/such/file: No such file");
	expect_error("main@/dev/null", "/dev/null has no function main");
	expect_error("main@/proc/self/cmdline", "has no function main");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/functions/found", test_found);
	g_test_add_func("/functions/not-found", test_not_found);
	return g_test_run();
}
