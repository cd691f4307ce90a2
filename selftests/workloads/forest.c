// SPDX-License-Identifier: GPL-2.0
/*
 * forest SEED FEATURES [DEPTH]: a random tree of threads and processes, for selftests/random.
 * Each task's steps follow from the seed; how the tasks interleave does not.
 *
 * FEATURES is a list with commas:
 *	threads, fork, exec	how tasks are made; exec goes through shells and wrappers too
 *	dlopen			two plug-ins take turns
 *	patch			a call in the program's own text is rewritten
 *	hotplug			CPUs 1 and 2 come and go
 *	orphan			a child outlives the first process
 *	attach			it waits for a recorder, and makes threads all the while; the FIFO
 *				"ready", the file "go" and the FIFO "done" pace the two
 */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "forest.h"

#define MAX_DEPTH    3
#define MAX_CHILDREN 4
#define CPUS	     3
#define CHAINS	     2

#define BL 0x94000000U

#define FUNCTION static __attribute__((noipa))

struct task {
	unsigned int random, depth;
	bool inside; /* it has called section_start() since section_stop() */
	pthread_t threads[MAX_CHILDREN];
	pid_t children[MAX_CHILDREN];
	unsigned int nr_threads, nr_children;
};

static const char *features;

/* Held to use or change the plug-in, to patch and to fork. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *plugin;
static unsigned int plugin_turns;

static bool has(const char *feature)
{
	return strstr(features, feature);
}

static unsigned int below(struct task *task, unsigned int limit)
{
	return (unsigned int)rand_r(&task->random) % limit;
}

static unsigned int new_seed(struct task *task)
{
	return below(task, RAND_MAX);
}

static unsigned int some_steps(struct task *task)
{
	return 20 + below(task, below(task, 8) ? 500 : 20000);
}

FUNCTION void work(unsigned int x, unsigned int steps)
{
	MARK(MARK_WORK);
	wander(x, steps);
}

FUNCTION void idle_work(unsigned int x, unsigned int steps)
{
	MARK(MARK_DECOY);
	wander(x, steps);
}

FUNCTION void section_start(void)
{
	MARK(MARK_START);
}

FUNCTION void section_stop(void)
{
	MARK(MARK_STOP);
}

/*
 * The two callees have the same shape, so that decoding the wrong one contradicts nothing. They have
 * a page to themselves, so that a gap for changed code excuses little.
 */
asm(".pushsection .text; .balign 16384\n"
    "patch_site: mov x9, x30; bl callee_a; ret x9\n"
    "callee_a: ret\n"
    ".type callee_b, %function; callee_b: ret; .size callee_b, 4\n"
    ".balign 16384; .popsection");
void patch_site(void);

static void live(struct task *task);

static void do_work(struct task *task)
{
	void (*function)(unsigned int x, unsigned int steps) = below(task, 2) ? work : idle_work;
	unsigned int steps = some_steps(task);

	function(new_seed(task), steps);
	patch_site();
}

static void do_section(struct task *task)
{
	task->inside = !task->inside;
	if (task->inside)
		section_start();
	else
		section_stop();
}

static void do_pause(struct task *task)
{
	usleep(below(task, 3000));
}

/* It fails if that CPU is offline, and the thread then stays where it is. */
static void do_migrate(struct task *task)
{
	cpu_set_t one, all;

	CPU_ZERO(&one);
	CPU_SET(below(task, CPUS), &one);
	memset(&all, 0xff, sizeof(all));
	sched_setaffinity(0, sizeof(one), &one);
	do_work(task);
	sched_setaffinity(0, sizeof(all), &all);
}

static void do_dlopen(struct task *task)
{
	bool swap = !below(task, 2);
	unsigned int steps = some_steps(task);
	void (*plug)(unsigned int x, unsigned int steps);

	pthread_mutex_lock(&lock);
	if (plugin && swap)
		dlclose(plugin);
	if (!plugin || swap)
		plugin = dlopen(plugin_turns++ % 2 ? "libforest-b.so" : "libforest-a.so", RTLD_NOW);
	plug = plugin ? dlsym(plugin, "plug") : NULL;
	if (!plug)
		errx(1, "%s", dlerror());
	plug(new_seed(task), steps);
	pthread_mutex_unlock(&lock);
}

/* The architecture lets a BL be rewritten while other threads run it. */
static void do_patch(struct task *task)
{
	uint32_t *call = (uint32_t *)patch_site + 1;
	uintptr_t size = sysconf(_SC_PAGESIZE);
	char *page = (char *)call - (uintptr_t)call % size;

	pthread_mutex_lock(&lock);
	if (mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "mprotect");
	*(volatile uint32_t *)call = *call == (BL | 2) ? BL | 3 : BL | 2;
	__builtin___clear_cache((char *)call, (char *)(call + 1));
	if (below(task, 2) && mprotect(page, size, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	pthread_mutex_unlock(&lock);
	do_work(task);
}

static void put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(1, "%s", path);
	close(fd);
}

/* Only the first task does this, since it is slow. */
static void do_hotplug(struct task *task)
{
	char path[64];

	if (task->depth)
		return;
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/online",
		 1 + below(task, CPUS - 1));
	put(path, below(task, 3) ? "1" : "0");
	do_migrate(task);
}

static struct task *new_task(struct task *parent)
{
	struct task *task = calloc(1, sizeof(*task));

	if (!task)
		err(1, "calloc");
	task->random = new_seed(parent);
	task->depth = parent->depth + 1;
	return task;
}

/* Deeper tasks have fewer children. */
static bool may_branch(struct task *task)
{
	return task->depth < MAX_DEPTH && task->nr_threads + task->nr_children < MAX_CHILDREN &&
	       !below(task, 1 + task->depth * task->depth);
}

static pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, function, argument);
	if (errno)
		err(1, "pthread_create");
	return thread;
}

static void *run_task(void *task)
{
	MARK(MARK_BORN);
	live(task);
	free(task);
	return NULL;
}

static void do_thread(struct task *task)
{
	if (may_branch(task))
		task->threads[task->nr_threads++] = start_thread(run_task, new_task(task));
}

/* Returns the new task in the child, and NULL in the parent. */
static struct task *fork_task(struct task *parent)
{
	struct task *task = new_task(parent);
	pid_t pid;

	pthread_mutex_lock(&lock);
	pid = fork();
	pthread_mutex_unlock(&lock);
	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		MARK(MARK_BORN);
		return task;
	}
	parent->children[parent->nr_children++] = pid;
	free(task);
	return NULL;
}

static void do_fork(struct task *task)
{
	struct task *child = may_branch(task) ? fork_task(task) : NULL;

	if (child) {
		run_task(child);
		_exit(0);
	}
}

static void do_exec(struct task *task)
{
	static const char *const scripts[] = {
		NULL, "exec \"$@\"", "\"$@\"; exit", "timeout 600 \"$@\"", "env \"$@\" & wait $!",
	};
	struct task *child = may_branch(task) ? fork_task(task) : NULL;
	const char *script;
	char seed[16], depth[16];

	if (!child)
		return;
	script = scripts[below(child, sizeof(scripts) / sizeof(*scripts))];
	snprintf(seed, sizeof(seed), "%u", new_seed(child));
	snprintf(depth, sizeof(depth), "%u", child->depth);
	if (script)
		execlp("sh", "sh", "-c", script, "sh", "forest", seed, features, depth, NULL);
	else
		execlp("forest", "forest", seed, features, depth, NULL);
	err(1, "exec");
}

static void live(struct task *task)
{
	static const struct {
		void (*step)(struct task *task);
		const char *feature;
	} steps[] = {
		{ do_work, "" },	   { do_work, "" },	    { do_section, "" },
		{ do_section, "" },	   { do_pause, "" },	    { do_migrate, "" },
		{ do_dlopen, "dlopen" },   { do_dlopen, "dlopen" }, { do_patch, "patch" },
		{ do_thread, "threads" },  { do_fork, "fork" },	    { do_exec, "exec" },
		{ do_hotplug, "hotplug" },
	};
	int status;

	for (unsigned int left = 10 + below(task, task->depth ? 15 : 40); left;) {
		unsigned int choice = below(task, sizeof(steps) / sizeof(*steps));

		if (has(steps[choice].feature)) {
			steps[choice].step(task);
			left--;
		}
	}
	/* So every filter has something to select in every task. */
	section_start();
	work(new_seed(task), 50);
	section_stop();
	idle_work(new_seed(task), 50);

	while (task->nr_threads)
		pthread_join(task->threads[--task->nr_threads], NULL);
	while (task->nr_children)
		if (waitpid(task->children[--task->nr_children], &status, 0) < 0 || status)
			errx(1, "a child failed");
}

/* Threads that each make the next, so that one is being made when the recorder attaches. */
struct chain {
	struct task *task;
	pthread_t previous;
	bool started;
	sem_t ended;
};

static void *run_link(void *argument)
{
	struct chain *chain = argument;

	if (chain->started)
		pthread_join(chain->previous, NULL);
	chain->started = true;
	chain->previous = pthread_self();
	if (access("go", F_OK) != 0) {
		usleep(100);
		start_thread(run_link, chain);
		return NULL;
	}
	MARK(MARK_ON);
	live(chain->task);
	free(chain->task);
	sem_post(&chain->ended);
	return NULL;
}

static void be_attached(struct task *task)
{
	struct chain chains[CHAINS] = { 0 };

	if (has("dlopen") && below(task, 2))
		do_dlopen(task);
	for (struct chain *chain = chains; chain < chains + CHAINS; chain++) {
		chain->task = new_task(task);
		sem_init(&chain->ended, 0, 0);
		start_thread(run_link, chain);
	}
	put("ready", "\n");
	while (access("go", F_OK) != 0)
		usleep(1000);
	MARK(MARK_ON);
	live(task);
	for (struct chain *chain = chains; chain < chains + CHAINS; chain++) {
		TEMP_FAILURE_RETRY(sem_wait(&chain->ended));
		pthread_join(chain->previous, NULL);
	}
	MARK(MARK_OFF);
	put("done", "\n");
}

static void leave_orphan(struct task *task)
{
	pid_t parent = getpid();
	struct task *child = fork_task(task);

	if (!child)
		return;
	while (getppid() == parent)
		usleep(1000);
	usleep(below(child, 300000));
	run_task(child);
	_exit(0);
}

int main(int argc, char **argv)
{
	struct task task = { 0 };

	if (argc != 3 && argc != 4)
		errx(2, "usage: forest SEED FEATURES");
	task.random = strtoul(argv[1], NULL, 10);
	features = argv[2];
	if (argc == 4) {
		MARK(MARK_BORN);
		task.depth = strtoul(argv[3], NULL, 10);
		live(&task);
	} else if (has("attach")) {
		be_attached(&task);
	} else {
		MARK(MARK_ON);
		live(&task);
		if (has("orphan"))
			leave_orphan(&task);
	}
	return 0;
}
