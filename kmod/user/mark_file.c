// SPDX-License-Identifier: GPL-2.0
/*
 * The two files through which programs mark. An open device keeps the module loaded.
 * The one in /proc does not, because procfs cuts off the descriptors of a removed file.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/shmem_fs.h>
#include <linux/vmalloc.h>

#include "snapshot/ring.h"
#include "task/regions.h"
#include "task/tracker.h"
#include "user/mark.h"

static struct proc_dir_entry *proc_entry;
/* Mappings hold this empty file, and so neither the module nor the file that they were made from. */
static struct file *backing_file;

/* Values are not reused, so a program cannot mistake one open file's for another's. */
static void note_close(u32 *page)
{
	static atomic_t last_value;

	WRITE_ONCE(*page, atomic_inc_return(&last_value));
}

static int mark_open(struct inode *inode, struct file *file)
{
	u32 *close_page = __vmalloc(PAGE_SIZE, GFP_KERNEL_ACCOUNT | __GFP_ZERO);

	if (!close_page)
		return -ENOMEM;
	note_close(close_page);
	file->private_data = close_page;
	return nonseekable_open(inode, file);
}

/*
 * Called whenever a descriptor is closed or replaced. A child that exits or execs
 * makes no more marks with its copy, so its parent is not troubled by that.
 */
static int mark_flush(struct file *file, fl_owner_t owner)
{
	if (!(current->flags & PF_EXITING) && !current->in_execve)
		note_close(file->private_data);
	return 0;
}

/* A page that is mapped lives on until it is unmapped. */
static int mark_release(struct inode *inode, struct file *file)
{
	note_close(file->private_data);
	vfree(file->private_data);
	return 0;
}

static int map_pages(struct file *file, struct vm_area_struct *vma)
{
	switch (vma->vm_pgoff) {
	case 0:
		return rawpmc_map_read_only(vma, rawpmc_nr_trackers, PAGE_SIZE);
	case RAWPMC_MARK_CLOSE_OFFSET >> PAGE_SHIFT:
		return rawpmc_map_read_only(vma, file->private_data, PAGE_SIZE);
	case RAWPMC_REGIONS_OFFSET >> PAGE_SHIFT:
		return rawpmc_regions_map(vma);
	default:
		return -EINVAL;
	}
}

static int mark_mmap(struct file *file, struct vm_area_struct *vma)
{
	int err = map_pages(file, vma);

	if (!err)
		vma_set_file(vma, backing_file);
	return err;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = mark_open,
	.flush = mark_flush,
	.release = mark_release,
	.mmap = mark_mmap,
	.unlocked_ioctl = rawpmc_mark_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rawpmc-mark",
	.fops = &device_fops,
	.mode = 0444,
};

/* Nothing can be written to it, but only a file that is open for writing maps a thread's table. */
#define PROC_MODE 0666

static const struct proc_ops proc_ops = {
	.proc_open = mark_open,
	.proc_release = mark_release,
	.proc_mmap = mark_mmap,
	.proc_ioctl = rawpmc_mark_ioctl,
#ifdef CONFIG_COMPAT
	.proc_compat_ioctl = rawpmc_mark_ioctl,
#endif
};

int rawpmc_mark_init(void)
{
	int err = rawpmc_trackers_init();

	if (err)
		return err;
	backing_file = shmem_file_setup("rawpmc-mark", 0, EMPTY_VMA_FLAGS);
	err = PTR_ERR_OR_ZERO(backing_file);
	if (err)
		goto exit_trackers;
	/* Or one program's MADV_REMOVE would punch a hole in the mappings of all others. */
	inode_set_flags(file_inode(backing_file), S_IMMUTABLE, S_IMMUTABLE);
	err = misc_register(&device);
	if (err)
		goto put_backing_file;
	proc_entry = proc_create("rawpmc-mark", PROC_MODE, NULL, &proc_ops);
	if (proc_entry)
		return 0;

	err = -ENOMEM;
	misc_deregister(&device);
put_backing_file:
	fput(backing_file);
exit_trackers:
	rawpmc_trackers_exit();
	return err;
}

void rawpmc_mark_exit(void)
{
	proc_remove(proc_entry);
	misc_deregister(&device);
	atomic_set(rawpmc_nr_trackers, RAWPMC_MARK_UNLOADED);
	fput(backing_file);
	rawpmc_regions_exit();
	rawpmc_trackers_exit();
}
