// SPDX-License-Identifier: GPL-2.0
/*
 * Each user's limit on memory for rings. It is not RLIMIT_MEMLOCK, whose default
 * would not hold one measurement of a large machine.
 */
#include <linux/cred.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "common/quota.h"

/* It exists while the user is charged for anything. */
struct account {
	struct list_head link;
	kuid_t user;
	u64 bytes;
};

static DEFINE_MUTEX(lock);
static LIST_HEAD(accounts);

/* The IDs of a user namespace all count as the user who made it. */
kuid_t rawpmc_quota_user(void)
{
	const struct user_namespace *ns;
	kuid_t user = current_uid();

	for (ns = current_user_ns(); ns->parent; ns = ns->parent)
		user = ns->owner;
	return user;
}

static struct account *find(kuid_t user)
{
	struct account *account;

	list_for_each_entry(account, &accounts, link)
		if (uid_eq(account->user, user))
			return account;
	return NULL;
}

static int charge(kuid_t user, size_t size)
{
	u64 limit = max_t(u64, SZ_64M, (u64)num_possible_cpus() * SZ_4M);
	struct account *account = find(user);

	if ((account ? account->bytes : 0) + size > limit)
		return -EDQUOT;
	if (!account) {
		account = kzalloc(sizeof(*account), GFP_KERNEL);
		if (!account)
			return -ENOMEM;
		account->user = user;
		list_add(&account->link, &accounts);
	}
	account->bytes += size;
	return 0;
}

int rawpmc_quota_charge(kuid_t user, size_t size)
{
	int err;

	mutex_lock(&lock);
	err = charge(user, size);
	mutex_unlock(&lock);
	return err;
}

void rawpmc_quota_uncharge(kuid_t user, size_t size)
{
	struct account *account;

	mutex_lock(&lock);
	account = find(user);
	account->bytes -= size;
	if (!account->bytes) {
		list_del(&account->link);
		kfree(account);
	}
	mutex_unlock(&lock);
}
