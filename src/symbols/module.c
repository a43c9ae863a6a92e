#include "symbols/module.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"

#define VDSO_MODULE "[vdso]"

struct module module_key(const struct process_mapping *mapping)
{
	const char *path = mapping->path;

	if (!*path || text_after(path, "//anon") || text_after(path, "/dev/zero"))
		return (struct module){ .path = ANONYMOUS_MODULE };
	return (struct module){ .path = (char *)path,
				.device = (uint64_t)mapping->major << 32 | mapping->minor,
				.inode = mapping->inode };
}

int module_compare(const void *left, const void *right)
{
	const struct module *a = left, *b = right;

	if (a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	if (a->generation != b->generation)
		return a->generation < b->generation ? -1 : 1;
	return strcmp(a->path, b->path);
}

struct module *module_new(const struct module *key)
{
	struct module *module = xmalloc(sizeof(*module));

	*module = *key;
	module->path = xstrdup(key->path);
	module->is_file = key->path[0] == '/';
	module->fd = -1;
	return module;
}

void module_unload(struct module *module)
{
	frame_rules_free(TAKE_PTR(module->frame_rules));
	source_lines_free(TAKE_PTR(module->source_lines));
	elf_image_release(&module->image);
	module->is_loaded = false;
}

void module_free(void *item)
{
	struct module *module = item;

	module_unload(module);
	closep(&module->fd);
	free(module->path);
	free(module);
}

/* An overlay may show other inodes than those that are mapped, and a 32-bit kernel cuts them short. */
static bool open_if_same(struct module *module, const char *path, bool trusts_overlay)
{
	struct statfs system;
	struct stat status;

	/* A mapped file may be a device, and opening one can have effects. */
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	if (module->inode && (uint32_t)status.st_ino != (uint32_t)module->inode &&
	    !(trusts_overlay && statfs(path, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC))
		return false;
	module->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	module->modified = status.st_mtim;
	return module->fd >= 0;
}

/* Every process of our word size has the same one. */
static void open_vdso(struct module *module)
{
	const ElfW(Ehdr) *header =
		(const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
	struct stat status;

	module->fd = header ? memfd_create(VDSO_MODULE, MFD_CLOEXEC) : -1;
	if (module->fd < 0 ||
	    write(module->fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) < 0 ||
	    fstat(module->fd, &status) < 0)
		return;
	module->modified = status.st_mtim;
	module->is_file = true;
}

void module_open(struct module *module, const struct host *host, const struct process_mapping *mapping,
		 bool shares_root)
{
	if (module->fd < 0 && text_equal(module->path, VDSO_MODULE) && mapping->start > UINT32_MAX)
		open_vdso(module);
	if (module->fd >= 0 || !module->is_file)
		return;

	CLEANUP(freep) char *process = xasprintf("%s/%d", host->procfs, (int)mapping->pid);
	CLEANUP(freep) char *in_root = xasprintf("%s/root%s", process, module->path);
	CLEANUP(freep)
	char *as_mapped =
		xasprintf("%s/map_files/%" PRIx64 "-%" PRIx64, process, mapping->start, mapping->end);

	if (open_if_same(module, in_root, true) || open_if_same(module, as_mapped, false) ||
	    open_if_same(module, module->path, shares_root))
		module_unload(module);
}

/* A file that was written over holds other code than the one that ran. */
static bool is_readable(const struct module *module)
{
	struct stat status;

	return module->fd >= 0 && fstat(module->fd, &status) == 0 &&
	       status.st_mtim.tv_sec == module->modified.tv_sec &&
	       status.st_mtim.tv_nsec == module->modified.tv_nsec;
}

bool module_was_written_over(const struct module *module)
{
	return module->fd >= 0 && !is_readable(module);
}

bool module_was_deleted(const struct module *module)
{
	struct stat status;

	return module->inode && module->fd >= 0 && fstat(module->fd, &status) == 0 && status.st_nlink == 0;
}

const struct elf_image *module_image(struct module *module)
{
	module->was_used = true;
	if (module->is_loaded)
		return &module->image;
	module->is_loaded = true;
	if (module->fd < 0 && module->is_file && !module->inode)
		open_if_same(module, module->path, false);
	if (is_readable(module)) {
		file_note_input(module->fd);
		elf_image_read(module->fd, &module->image);
	}
	return &module->image;
}

struct frame_rule module_frame_rule(struct module *module, uint64_t offset)
{
	uint64_t address;

	if (!elf_image_address(module_image(module), offset, &address))
		return (struct frame_rule){ 0 };
	if (!module->frame_rules)
		module->frame_rules = frame_rules_open(module->fd);
	return frame_rules_find(module->frame_rules, address);
}

size_t module_source_frames(struct module *module, uint64_t address, struct source_frame *frames)
{
	const struct elf_image *image = module_image(module);

	if (!module->source_lines && is_readable(module))
		module->source_lines = source_lines_open(module->fd, image->build_id);
	return module->source_lines ? source_lines_find(module->source_lines, address, frames) : 0;
}
