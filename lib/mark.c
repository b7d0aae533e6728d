// SPDX-License-Identifier: MIT
/*
 * Marks, for the measured program. While nothing is tracked, one costs a load from
 * a page that the module shares; while there is no module, a read of the coarse clock.
 * There are no locks here, since marks are also made by signal handlers and forked children.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "mark.h"

#define CALIBRATION_ROUNDS 8

const char rawpmc_bind_name;
const char rawpmc_calibration_name[sizeof(long)] __attribute__((aligned(sizeof(long))));

static const uint32_t no_close_page;
struct rawpmc_connection rawpmc_connection = { .close_value = &no_close_page, .fd = -1 };
static struct rawpmc_connection *const connection = &rawpmc_connection;
static unsigned long mark_device, mark_inode;
static long last_try_sec = -1;

static bool is_mark_file(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && (unsigned long)file.st_dev == load(mark_device) &&
	       (unsigned long)file.st_ino == load(mark_inode);
}

/* The device serves where /proc is missing. */
static int open_mark_file(void)
{
	int fd = open(RAWPMC_MARK_FILE, O_RDWR | O_CLOEXEC);
	bool is_device = fd < 0;
	struct stat file;

	if (is_device)
		fd = open(RAWPMC_MARK_DEVICE, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	if (fstat(fd, &file) || (is_device && !S_ISCHR(file.st_mode))) {
		close(fd);
		return -1;
	}
	store(mark_device, file.st_dev);
	store(mark_inode, file.st_ino);
	return fd;
}

/* Other threads may be reading the page, so a new one takes the place of the old. */
static void map_close_page(int fd)
{
	uint32_t *page =
		mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, fd, RAWPMC_MARK_CLOSE_OFFSET);
	const uint32_t *old = load(connection->close_value);

	/* Without the page, a closed descriptor shows only by its error. */
	if (page == MAP_FAILED)
		return;
	store(connection->close_value_seen, load(*page));
	if (old == &no_close_page || mremap((void *)page, sizeof(*page), sizeof(*page),
					    MREMAP_MAYMOVE | MREMAP_FIXED, old) != old)
		store(connection->close_value, page);
}

/* Threads that race here all succeed, so that none loses its mark; one's descriptor stays. */
static bool replace_descriptor(int old)
{
	int fd = open_mark_file();

	if (fd < 0)
		return false;
	/* Another thread's new descriptor can have the old number. */
	if ((fd != old && is_mark_file(old)) ||
	    !__atomic_compare_exchange_n(&connection->fd, &old, fd, false, __ATOMIC_ACQ_REL,
					 __ATOMIC_ACQUIRE))
		close(fd);
	else
		map_close_page(fd);
	return true;
}

/* It may have been only a child's copy that was closed. */
bool rawpmc_mark_check_descriptor(void)
{
	uint32_t value = load(*load(connection->close_value));
	int fd = load(connection->fd), saved_errno = errno;
	bool usable = true;

	if (is_mark_file(fd))
		store(connection->close_value_seen, value);
	else
		usable = replace_descriptor(fd);
	errno = saved_errno;
	return usable;
}

bool rawpmc_mark_reopened(int err)
{
	int saved_errno = errno;
	bool closed = (err == -EBADF || err == -ENOTTY) && !is_mark_file(load(connection->fd));

	errno = saved_errno;
	return closed && rawpmc_mark_check_descriptor();
}

/* The file in /proc tells only of its last close, so a child must not share its parent's. */
static void unshare_descriptor(void)
{
	int saved_errno = errno, old = connection->fd;
	int fd = old >= 0 && is_mark_file(old) ? open_mark_file() : -1;

	if (fd >= 0) {
		dup3(fd, old, O_CLOEXEC);
		close(fd);
		map_close_page(old);
	}
	errno = saved_errno;
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, unshare_descriptor);
}

static const uint32_t *connect_once(void)
{
	const uint32_t *page;

	if (!rawpmc_mark_check_descriptor())
		return NULL;
	page = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, load(connection->fd), 0);
	if (page == MAP_FAILED)
		return NULL;
	if (!__atomic_compare_exchange_n(&connection->nr_trackers, &(const uint32_t *){ NULL },
					 page, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		munmap((void *)page, sizeof(*page));
	return load(connection->nr_trackers);
}

/* The module has been unloaded. Its @page stays mapped, as other threads may be reading it. */
static void disconnect(const uint32_t *page)
{
	int fd = load(connection->fd);

	if (!__atomic_compare_exchange_n(&connection->nr_trackers, &page, NULL, false,
					 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return;
	store(connection->fd, -1);
	if (is_mark_file(fd))
		close(fd);
}

/* The module may be loaded later, so look again, but only once in each second. */
static __attribute__((noinline)) bool find_module(const char *name, const uint32_t *page)
{
	int saved_errno = errno;
	struct timespec now;

	if (name == &rawpmc_bind_name)
		return false;
	if (page)
		disconnect(page);
	page = NULL;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	if (load(last_try_sec) != now.tv_sec) {
		page = connect_once();
		if (!page)
			store(last_try_sec, now.tv_sec);
	}
	errno = saved_errno;
	return page && load(*page);
}

inline bool rawpmc_mark_connect(const char *name)
{
	const uint32_t *page = load(connection->nr_trackers);
	uint32_t count = page ? load(*page) : RAWPMC_MARK_UNLOADED;

	return count == RAWPMC_MARK_UNLOADED ? find_module(name, page) : count;
}

/*
 * They are made as a program would make them. Calling through pointers keeps the
 * compiler from making them any cheaper.
 */
__attribute__((noinline)) void rawpmc_mark_calibrate(void)
{
	int (*volatile begin)(const char *) = rawpmc_region_begin;
	int (*volatile end)(const char *) = rawpmc_region_end;

	for (int i = 0; i < CALIBRATION_ROUNDS; i++) {
		begin(rawpmc_calibration_name);
		end(rawpmc_calibration_name);
	}
}

/* Whether a mark that failed with @err is worth another try. */
static __attribute__((noinline)) bool recover(int err)
{
	if (err == -EAGAIN)
		rawpmc_mark_calibrate();
	return err == -EAGAIN || rawpmc_mark_reopened(err);
}

/* The module takes an empty name for a calibration, but counts one that is NULL as a lost mark. */
static __attribute__((noinline)) int reject(unsigned long command)
{
	int err = rawpmc_mark_check_descriptor() ? mark_ioctl(command, NULL) : -EBADF;

	return err == -EFAULT ? -EINVAL : err;
}

inline int rawpmc_mark_send(unsigned long command, const char *name)
{
	int err;

	if (!rawpmc_mark_connect(name))
		return -ENOENT;
	/* One comparison, so that a calibration takes the same instructions as any other mark. */
	if (unlikely(!name || (unsigned char)*name + (name == rawpmc_calibration_name) == 0))
		return reject(command);
	do {
		if (unlikely(descriptor_is_in_doubt()) && !rawpmc_mark_check_descriptor())
			return -EBADF;
		err = mark_ioctl(command, name);
	} while (unlikely(err) && recover(err));
	return err;
}

int rawpmc_mark(const char *name)
{
	return rawpmc_mark_send(RAWPMC_IOC_MARK, name);
}

int rawpmc_mark_all(const char *name)
{
	return rawpmc_mark_send(RAWPMC_IOC_MARK_ALL, name);
}
