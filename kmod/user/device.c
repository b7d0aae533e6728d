// SPDX-License-Identifier: GPL-2.0
/* /dev/rawpmc: descriptors, their roles, and their ioctls. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "measurement/measurement.h"
#include "measurement/reserve.h"
#include "task/mappings.h"
#include "task/self.h"
#include "user/config.h"
#include "user/device.h"
#include "user/mark.h"
#include "user/reader.h"
#include "user/request.h"

/* A descriptor takes one of three roles, and keeps it. */
struct descriptor {
	struct mutex lock; /* serialises ioctls; held over user copies, so mmap() cannot take it */
	struct rawpmc_measurement *measurement;
	struct rawpmc_reader *reader;
	bool holds_idle;
};

static bool has_role(const struct descriptor *descriptor)
{
	return descriptor->measurement || descriptor->reader || descriptor->holds_idle;
}

static struct rawpmc_reader *reader_of(struct file *file)
{
	struct descriptor *descriptor = file->private_data;

	/* Pairs with the release in join(). */
	return smp_load_acquire(&descriptor->reader);
}

static int get_pmu_info(void __user *arg)
{
	struct rawpmc_pmu_info_ext request, reply;
	struct rawpmc_pmu pmu;
	int err;

	err = rawpmc_copy_request(&request, sizeof(request), sizeof(request.base), arg);
	if (err)
		return err;
	if (request.base.reserved)
		return -EINVAL;

	/* That a CPU has no PMU is an answer; that there is no CPU is an error. */
	err = rawpmc_refusal_errno(rawpmc_pmu_probe(&pmu, request.base.cpu));
	rawpmc_describe_pmu(&reply, &pmu);
	reply.base.size = request.base.size;
	return rawpmc_copy_reply(arg, &reply, sizeof(reply)) ?: (err == -ENXIO ? err : 0);
}

static int get_status(struct rawpmc_ring *ring, void __user *arg)
{
	struct rawpmc_status status;
	int err = rawpmc_copy_request(&status, sizeof(status), RAWPMC_STATUS_SIZE_V1, arg);

	if (err)
		return err;
	rawpmc_losses_get_status(ring->losses, &status);
	return rawpmc_copy_reply(arg, &status, sizeof(status));
}

static int get_thread_status(struct rawpmc_ring *ring, void __user *arg)
{
	struct rawpmc_thread_status status;
	int err = rawpmc_copy_request(&status, sizeof(status), RAWPMC_THREAD_STATUS_SIZE_V1, arg);

	if (err)
		return err;
	if (status.reserved)
		return -EINVAL;
	err = rawpmc_losses_get_thread_status(ring->losses, &status);
	return err ?: rawpmc_copy_reply(arg, &status, sizeof(status));
}

static int next_mapping(struct rawpmc_mappings *mappings, void __user *arg)
{
	struct rawpmc_mapping mapping;
	struct file *file = NULL;
	int err;

	if (!mappings)
		return -EBADFD;
	err = rawpmc_copy_request(&mapping, sizeof(mapping), RAWPMC_MAPPING_SIZE_V1, arg) ?:
		      rawpmc_mappings_next(mappings, &mapping, &file);
	if (err)
		return err;

	mapping.fd = file ? max(get_unused_fd_flags(O_CLOEXEC), -1) : -1;
	err = rawpmc_copy_reply(arg, &mapping, sizeof(mapping));
	if (mapping.fd >= 0 && !err) {
		fd_install(mapping.fd, file);
		return 0;
	}
	if (mapping.fd >= 0)
		put_unused_fd(mapping.fd);
	if (file)
		fput(file);
	return err;
}

static int configure(struct descriptor *descriptor, void __user *arg)
{
	struct rawpmc_measurement *measurement;
	struct rawpmc_config config;
	int err;

	if (has_role(descriptor))
		return -EBADFD;
	err = rawpmc_copy_request(&config, sizeof(config), RAWPMC_CONFIG_SIZE_V1, arg);
	if (err)
		return err;

	measurement = rawpmc_measurement_create(&config);
	if (config.refusal == RAWPMC_REFUSED_CPU_TAKEN ||
	    config.refusal == RAWPMC_REFUSED_THREAD_TAKEN ||
	    config.refusal == RAWPMC_REFUSED_RESERVED)
		rawpmc_holder_hide(&config.holder);
	err = rawpmc_copy_reply(arg, &config, sizeof(config));
	if (IS_ERR(measurement))
		return PTR_ERR(measurement);
	if (err)
		rawpmc_measurement_destroy(measurement);
	else /* Pairs with device_mmap(). */
		smp_store_release(&descriptor->measurement, measurement);
	return err;
}

static int join(struct descriptor *descriptor, void __user *arg)
{
	struct rawpmc_reader *reader;
	struct rawpmc_join request;
	int err;

	if (has_role(descriptor))
		return -EBADFD;
	err = rawpmc_copy_request(&request, sizeof(request), RAWPMC_JOIN_SIZE_V1, arg);
	if (err)
		return err;

	if (request.reserved)
		return -EINVAL;
	reader = rawpmc_reader_create(&request);
	if (IS_ERR(reader))
		return PTR_ERR(reader);
	request.map_size = reader->ring->size;
	err = rawpmc_copy_reply(arg, &request, sizeof(request));
	if (err) {
		rawpmc_reader_destroy(reader);
		return err;
	}
	/* Pairs with reader_of(). */
	smp_store_release(&descriptor->reader, reader);
	return 0;
}

static int hold_idle(struct descriptor *descriptor, bool wait, void __user *arg)
{
	int err;

	if (has_role(descriptor))
		return -EBADFD;
	if (arg)
		return -EINVAL;
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	err = rawpmc_reserve_hold_idle(wait);
	descriptor->holds_idle = !err;
	return err;
}

static int attach(struct rawpmc_measurement *measurement, void __user *arg)
{
	struct rawpmc_target target;
	int result = rawpmc_copy_request(&target, sizeof(target), RAWPMC_TARGET_SIZE_V1, arg);

	if (result)
		return result;
	result = rawpmc_measurement_attach(measurement, &target);
	if (result != -EBUSY)
		return result;
	rawpmc_holder_hide(&target.holder);
	return rawpmc_copy_reply(arg, &target, sizeof(target)) ?: result;
}

static int control(struct rawpmc_measurement *measurement, unsigned int command, void __user *arg)
{
	if (!measurement)
		return -EBADFD;

	switch (command) {
	case RAWPMC_IOC_ATTACH:
		return attach(measurement, arg);
	case RAWPMC_IOC_STATUS:
		return get_status(measurement->cpus[0]->ring, arg);
	case RAWPMC_IOC_NEXT_MAPPING:
		return next_mapping(measurement->mappings, arg);
	case RAWPMC_IOC_UPDATE_SELF:
		return arg ? -EINVAL : rawpmc_measurement_update_self(measurement);
	case RAWPMC_IOC_PRESET:
		return rawpmc_measurement_preset(measurement, (unsigned long)arg);
	case RAWPMC_IOC_CONSUMED:
		return rawpmc_measurement_consumed(measurement, arg);
	case RAWPMC_IOC_START:
		return arg ? -EINVAL : rawpmc_measurement_start(measurement);
	default:
		if (arg)
			return -EINVAL;
		rawpmc_measurement_stop(measurement);
		return 0;
	}
}

static int serve_reader(struct rawpmc_reader *reader, unsigned int command, void __user *arg)
{
	if (!reader)
		return -EBADFD;

	switch (command) {
	case RAWPMC_IOC_READER_STATUS:
		return get_status(reader->ring, arg);
	case RAWPMC_IOC_THREAD_STATUS:
		return get_thread_status(reader->ring, arg);
	default:
		return rawpmc_mark_ring(reader->ring, arg);
	}
}

static int dispatch(struct file *file, unsigned int command, void __user *arg)
{
	struct descriptor *descriptor = file->private_data;

	switch (command) {
	case RAWPMC_IOC_PMU_INFO:
		return get_pmu_info(arg);
	case RAWPMC_IOC_CONFIGURE:
		return configure(descriptor, arg);
	case RAWPMC_IOC_ATTACH:
	case RAWPMC_IOC_START:
	case RAWPMC_IOC_STOP:
	case RAWPMC_IOC_UPDATE_SELF:
	case RAWPMC_IOC_PRESET:
	case RAWPMC_IOC_STATUS:
	case RAWPMC_IOC_NEXT_MAPPING:
	case RAWPMC_IOC_CONSUMED:
		return control(descriptor->measurement, command, arg);
	case RAWPMC_IOC_JOIN:
		return join(descriptor, arg);
	case RAWPMC_IOC_HOLD_IDLE:
		return hold_idle(descriptor, !(file->f_flags & O_NONBLOCK), arg);
	case RAWPMC_IOC_READER_STATUS:
	case RAWPMC_IOC_THREAD_STATUS:
	case RAWPMC_IOC_MARK_ALL:
		return serve_reader(descriptor->reader, command, arg);
	default:
		return -ENOTTY;
	}
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct descriptor *descriptor = file->private_data;
	int result;

	if (mutex_lock_interruptible(&descriptor->lock))
		return -ERESTARTSYS;
	result = dispatch(file, command, (void __user *)arg);
	mutex_unlock(&descriptor->lock);
	return result;
}

static ssize_t device_read(struct file *file, char __user *buffer, size_t size, loff_t *offset)
{
	struct rawpmc_reader *reader = reader_of(file);

	return reader ? rawpmc_reader_read(reader, buffer, size) : -EBADFD;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct descriptor *descriptor = file->private_data;
	/* Pairs with configure(). */
	struct rawpmc_measurement *measurement = smp_load_acquire(&descriptor->measurement);
	struct rawpmc_reader *reader = reader_of(file);

	if (measurement && measurement->mappings)
		return rawpmc_mappings_poll(measurement->mappings, file, table);
	return reader ? rawpmc_reader_poll(reader, file, table) : EPOLLERR;
}

/* The mapping keeps the file open, and the file the ring or the page. */
static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct descriptor *descriptor = file->private_data;
	/* Pairs with configure(). */
	struct rawpmc_measurement *measurement = smp_load_acquire(&descriptor->measurement);
	struct rawpmc_reader *reader = reader_of(file);

	if (!reader && !(measurement && measurement->self))
		return -EBADFD;
	if (vma->vm_pgoff)
		return -EINVAL;
	if (!reader)
		return rawpmc_map_read_only(vma, measurement->self->page, PAGE_SIZE);
	return rawpmc_map_read_only(vma, reader->ring->header, reader->ring->size);
}

static int device_open(struct inode *inode, struct file *file)
{
	struct descriptor *descriptor = kzalloc(sizeof(*descriptor), GFP_KERNEL_ACCOUNT);

	if (!descriptor)
		return -ENOMEM;
	mutex_init(&descriptor->lock);
	file->private_data = descriptor;
	return stream_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	struct descriptor *descriptor = file->private_data;

	if (descriptor->measurement)
		rawpmc_measurement_destroy(descriptor->measurement);
	if (descriptor->reader)
		rawpmc_reader_destroy(descriptor->reader);
	if (descriptor->holds_idle)
		rawpmc_reserve_end_hold();
	mutex_destroy(&descriptor->lock);
	kfree(descriptor);
	return 0;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.read = device_read,
	.poll = device_poll,
	.mmap = device_mmap,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rawpmc",
	.fops = &device_fops,
	.mode = 0600,
};

int rawpmc_device_init(void)
{
	return misc_register(&device);
}

void rawpmc_device_exit(void)
{
	misc_deregister(&device);
}
