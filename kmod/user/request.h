/* SPDX-License-Identifier: GPL-2.0 */
/* The arguments of ioctls that may grow. */
#ifndef RAWPMC_USER_REQUEST_H
#define RAWPMC_USER_REQUEST_H

#include <linux/uaccess.h>

/* Read a structure that starts with its size, which may be older or newer than ours. */
static inline int rawpmc_copy_request(void *request, size_t size, size_t min_size, void __user *arg)
{
	u32 user_size;
	int err;

	if (get_user(user_size, (u32 __user *)arg))
		return -EFAULT;
	if (user_size < min_size)
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(request, size, arg, user_size);
	/* Another thread may have changed the size since it was checked. */
	*(u32 *)request = user_size;
	return err;
}

/* Write back as much of a request as the caller has room for. */
static inline int rawpmc_copy_reply(void __user *arg, const void *reply, size_t size)
{
	return copy_to_user(arg, reply, min_t(size_t, size, *(const u32 *)reply)) ? -EFAULT : 0;
}

#endif /* RAWPMC_USER_REQUEST_H */
