// SPDX-License-Identifier: GPL-2.0
/*
 * Serves requests from an SQLite database in memory. A few of them are slow, each for one reason.
 *
 *	requests [-n COUNT] [-w INDEX] [-s INDEX] [-f INDEX] [-p PERIOD] [-x FACTOR] [-l LOG]
 *
 * handle_request() runs COUNT times, or for ever if that is 0. The request with the index given by
 * -w does extra work in audit_accounts(), that of -s sleeps in wait_for_lock(), and that of -f
 * takes page faults in grow_cache(). With -p they come again every PERIOD requests. -x makes all
 * three that many times as slow.
 *
 * LOG gets a line for each request: its index, its kind, and four readings of CLOCK_MONOTONIC, taken
 * before the call, at its start, at its end and after it. A last line has the wall clock's lead.
 */
#include <err.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define ACCOUNTS    500
#define AUDITS	    20
#define SLEEP_NS    5000000L
#define CACHE_PAGES 1000

#define SEPARATE __attribute__((noipa))

enum kind {
	PLAIN,
	WORK,
	SLEEP,
	FAULTS,
	KINDS,
};

struct request {
	enum kind kind;
	long before, start, end, after;
};

static sqlite3 *database;
static sqlite3_stmt *lookup, *audit;
static long factor = 1, balance;

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void check(int result)
{
	if (result != SQLITE_OK)
		errx(1, "%s", sqlite3_errmsg(database));
}

static void open_database(void)
{
	char *fill = sqlite3_mprintf(
		"CREATE TABLE accounts(id INTEGER PRIMARY KEY, owner TEXT, balance INTEGER);"
		"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)"
		"INSERT INTO accounts SELECT i, 'owner ' || i, i * 37 %% 1000 FROM n",
		ACCOUNTS);

	check(sqlite3_open(":memory:", &database));
	check(sqlite3_exec(database, fill, NULL, NULL, NULL));
	sqlite3_free(fill);
	check(sqlite3_prepare_v2(database, "SELECT balance, owner FROM accounts WHERE id = ?", -1,
				 &lookup, NULL));
	check(sqlite3_prepare_v2(database,
				 "SELECT sum(balance) FROM accounts WHERE owner LIKE '%7%'", -1,
				 &audit, NULL));
}

static void query(sqlite3_stmt *statement)
{
	while (sqlite3_step(statement) == SQLITE_ROW)
		balance += sqlite3_column_int(statement, 0);
	check(sqlite3_reset(statement));
}

static SEPARATE void audit_accounts(void)
{
	for (long i = 0; i < AUDITS * factor; i++)
		query(audit);
}

static SEPARATE void wait_for_lock(void)
{
	long length = SLEEP_NS * factor;
	struct timespec left = { length / 1000000000, length % 1000000000 };

	while (nanosleep(&left, &left))
		;
}

static SEPARATE void grow_cache(void)
{
	size_t page = getpagesize(), size = CACHE_PAGES * page;

	for (long i = 0; i < factor; i++) {
		volatile char *cache = mmap(NULL, size, PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (cache == MAP_FAILED)
			err(1, "mmap");
		/* One huge page would take the place of most of the faults. */
		madvise((void *)cache, size, MADV_NOHUGEPAGE);
		for (size_t at = 0; at < size; at += page)
			cache[at] = 1;
		munmap((void *)cache, size);
	}
}

static SEPARATE void handle_request(struct request *request, long index)
{
	request->start = now(CLOCK_MONOTONIC);
	check(sqlite3_bind_int(lookup, 1, (int)(index * 7919 % ACCOUNTS)));
	query(lookup);
	if (request->kind == WORK)
		audit_accounts();
	else if (request->kind == SLEEP)
		wait_for_lock();
	else if (request->kind == FAULTS)
		grow_cache();
	request->end = now(CLOCK_MONOTONIC);
}

static void write_log(const char *path, const struct request *requests, long count)
{
	static const char *const names[KINDS] = { "plain", "work", "sleep", "faults" };
	FILE *log = fopen(path, "w");

	if (!log)
		err(1, "%s", path);
	for (long i = 0; i < count; i++)
		fprintf(log, "%ld %s %ld %ld %ld %ld\n", i, names[requests[i].kind],
			requests[i].before, requests[i].start, requests[i].end, requests[i].after);
	fprintf(log, "wall %ld\n", now(CLOCK_REALTIME) - now(CLOCK_MONOTONIC));
	if (fclose(log))
		err(1, "%s", path);
}

int main(int argc, char **argv)
{
	long count = 3000, period = 0, planted[KINDS] = { -1, -1, -1, -1 }, kept;
	struct request *requests;
	const char *log = NULL;
	int option;

	while ((option = getopt(argc, argv, "n:w:s:f:p:x:l:")) != -1) {
		if (option == 'n')
			count = strtol(optarg, NULL, 10);
		else if (option == 'w' || option == 's' || option == 'f')
			planted[option == 'w' ? WORK :
				option == 's' ? SLEEP :
						FAULTS] = strtol(optarg, NULL, 10);
		else if (option == 'p')
			period = strtol(optarg, NULL, 10);
		else if (option == 'x')
			factor = strtol(optarg, NULL, 10);
		else if (option == 'l')
			log = optarg;
		else
			return 2;
	}

	/* The pages are filled in now, so that no request faults on them. */
	kept = log && count ? count : 1;
	requests = mmap(NULL, kept * sizeof(*requests), PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (requests == MAP_FAILED)
		err(1, "mmap");
	open_database();
	query(audit);
	query(lookup);

	for (long i = 0; !count || i < count; i++) {
		struct request *request = &requests[i % kept];

		request->kind = PLAIN;
		for (enum kind kind = WORK; kind < KINDS; kind++)
			if (planted[kind] == (period ? i % period : i))
				request->kind = kind;
		request->before = now(CLOCK_MONOTONIC);
		handle_request(request, i);
		request->after = now(CLOCK_MONOTONIC);
	}
	if (log)
		write_log(log, requests, count);
	return 0;
}
