// SPDX-License-Identifier: GPL-2.0
/*
 * A host for Debian's Lua, with a bug: a script on the thread "script" makes it follow a null
 * pointer. Just before, it prints the return addresses that the unwinder finds, innermost first.
 */
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noipa))

/* The library is loaded at run time, so that building this needs none of Lua's files. */
#define LUA(type, name) ((type)dlsym(library, name))

struct account {
	long id, balance;
};

static void *library;
static struct account *volatile current;

/* All of the work happens deep inside the interpreter, and overwrites a small ring many times. */
static const char script[] =
	"local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
	"pcall(function()\n"
	"  table.sort({ 2, 1 }, function()\n"
	"    for i = 1, 50 do pcall(error, i) end\n"
	"    fib(19)\n"
	"    return ('x'):gsub('.', function() return credit() end)\n"
	"  end)\n"
	"end)\n";

static inline void add_to(struct account *account, long amount)
{
	account->balance += amount; /* CRASH lua */
}

FUNCTION int credit(void *state __attribute__((unused)))
{
	void *frames[64];
	int count = backtrace(frames, 64);

	for (int i = 1; i < count; i++)
		printf("caller %p\n", frames[i]);
	fflush(stdout);
	add_to(current, count);
	return 0;
}

FUNCTION void *run_script(void *unused)
{
	void *state = LUA(void *(*)(void), "luaL_newstate")();

	pthread_setname_np(pthread_self(), "script");
	printf("script %d\n", gettid());
	LUA(void (*)(void *), "luaL_openlibs")(state);
	LUA(void (*)(void *, int (*)(void *), int), "lua_pushcclosure")(state, credit, 0);
	LUA(void (*)(void *, const char *), "lua_setglobal")(state, "credit");
	if (LUA(int (*)(void *, const char *), "luaL_loadstring")(state, script) ||
	    LUA(int (*)(void *, int, int, int, long, void *), "lua_pcallk")(state, 0, 0, 0, 0,
									    NULL))
		exit(1);
	return unused;
}

int main(void)
{
	pthread_t thread;
	void *frame;

	library = dlopen("liblua5.4.so.0", RTLD_NOW);
	if (!library) {
		fprintf(stderr, "lua-host: %s\n", dlerror());
		return 1;
	}
	/* The first call loads the unwinder, which would fill the ring. */
	backtrace(&frame, 1);
	pthread_create(&thread, NULL, run_script, NULL);
	pthread_join(thread, NULL);
	return 0;
}
