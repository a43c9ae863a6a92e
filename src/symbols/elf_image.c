#include "symbols/elf_image.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

#define LARGEST_UNSIZED_FUNCTION 4096
#define LONGEST_BUILD_ID 64

struct elf_file {
	int fd;
	Elf *elf;
	GElf_Ehdr header;
};

static void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	closep(&file->fd);
}

static bool elf_file_begin(struct elf_file *file, int fd)
{
	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	return file->elf && gelf_getehdr(file->elf, &file->header);
}

static int elf_file_open(struct elf_file *file, const char *path, struct error *error)
{
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_set(error, -ENOEXEC, "%s: is not a regular file. Give the program itself.",
				 path);
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd >= 0)
		file_note_input(file->fd);
	if (file->fd < 0) {
		int code = negative_errno();

		return error_set(error, code, "%s: cannot be read: %s. Check the path and its permissions.",
				 path, strerror(-code));
	}
	if (!elf_file_begin(file, file->fd))
		return error_set(error, -ENOEXEC, "%s: is not an ELF file. Give the program itself.", path);
	return 0;
}

static Elf_Scn *next_section(Elf *elf, Elf_Scn *section, uint32_t type, GElf_Shdr *header)
{
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	return section;
}

struct symbol_cursor {
	Elf *elf;
	Elf_Data *data;
	size_t names_section;
	int next;
	GElf_Sym symbol;
	const char *name;
};

static struct symbol_cursor symbols_of(Elf *elf, uint32_t section_type)
{
	GElf_Shdr header = { 0 };
	Elf_Scn *section = next_section(elf, NULL, section_type, &header);

	return (struct symbol_cursor){ .elf = elf,
				       .data = section ? elf_getdata(section, NULL) : NULL,
				       .names_section = header.sh_link };
}

static bool next_defined_symbol(struct symbol_cursor *cursor)
{
	while (cursor->data && gelf_getsym(cursor->data, cursor->next++, &cursor->symbol)) {
		cursor->name = elf_strptr(cursor->elf, cursor->names_section, cursor->symbol.st_name);
		if (cursor->name && *cursor->name && cursor->symbol.st_shndx != SHN_UNDEF)
			return true;
	}
	return false;
}

/* The innermost symbol wins; of aliases, the one that a programmer would write: malloc, not __libc_malloc. */
static uint64_t rank_of(const GElf_Sym *symbol, const char *name)
{
	uint64_t smallness = symbol->st_size ? UINT32_MAX - MIN(symbol->st_size, UINT32_MAX - 1) : 0;

	return smallness << 16 | (uint64_t)(*name != '_') << 9 |
	       (uint64_t)(GELF_ST_BIND(symbol->st_info) != STB_LOCAL) << 8 | (255 - strnlen(name, 255));
}

static bool add_symbols(struct symtab *symtab, const struct elf_file *file, uint32_t section_type)
{
	struct symbol_cursor cursor = symbols_of(file->elf, section_type);

	while (next_defined_symbol(&cursor)) {
		const GElf_Sym *symbol = &cursor.symbol;
		int type = GELF_ST_TYPE(symbol->st_info);
		bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
		uint64_t thumb_bit = function && file->header.e_machine == EM_ARM;

		if (!function && !((type == STT_OBJECT || type == STT_NOTYPE) && symbol->st_size))
			continue;
		symtab_add(symtab, symbol->st_value & ~thumb_bit, symbol->st_size, cursor.name,
			   rank_of(symbol, cursor.name));
		/* A version, as in memcpy@@GLIBC_2.14, is no part of the name. */
		*strchrnul(symtab->symbols[symtab->n_symbols - 1].name + 1, '@') = '\0';
	}
	return symtab->n_symbols > 0;
}

static char *read_build_id(Elf *elf)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	struct buf hex = { 0 };

	for (ssize_t i = 0; i < MIN(size, LONGEST_BUILD_ID); i++)
		buf_printf(&hex, "%02x", ((const uint8_t *)bytes)[i]);
	return hex.data;
}

int elf_open_debug_file(const char *build_id)
{
	CLEANUP(freep)
	char *path =
		build_id ? xasprintf("/usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2) : NULL;

	return path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static bool add_debug_symbols(struct elf_image *image)
{
	CLEANUP(elf_file_close) struct elf_file debug = { .fd = elf_open_debug_file(image->build_id) };

	return debug.fd >= 0 && elf_file_begin(&debug, debug.fd) &&
	       add_symbols(&image->symtab, &debug, SHT_SYMTAB);
}

void elf_image_read(int fd, struct elf_image *image)
{
	CLEANUP(elf_file_close) struct elf_file file = { .fd = -1 };
	GElf_Phdr segment;

	if (!elf_file_begin(&file, fd))
		return;
	*image = (struct elf_image){ .relocated = file.header.e_type == ET_DYN,
				     .build_id = read_build_id(file.elf) };
	for (int i = 0; gelf_getphdr(file.elf, i, &segment); i++) {
		image->is_dynamic |= segment.p_type == PT_DYNAMIC;
		if (segment.p_type == PT_LOAD)
			*ARRAY_APPEND(image->segments, image->n_segments) =
				(struct elf_segment){ segment.p_offset, segment.p_filesz, segment.p_vaddr,
						      segment.p_flags & PF_X };
	}
	if (!add_symbols(&image->symtab, &file, SHT_SYMTAB) && !add_debug_symbols(image))
		add_symbols(&image->symtab, &file, SHT_DYNSYM);
	symtab_fill_sizes(&image->symtab, LARGEST_UNSIZED_FUNCTION);
	symtab_index(&image->symtab);
}

int elf_image_load(const char *path, struct elf_image *image, struct error *error)
{
	CLEANUP(elf_file_close) struct elf_file file = { .fd = -1 };
	int r = elf_file_open(&file, path, error);

	if (r == 0)
		elf_image_read(file.fd, image);
	return r;
}

void elf_image_release(struct elf_image *image)
{
	symtab_release(&image->symtab);
	free(image->segments);
	free(image->build_id);
	*image = (struct elf_image){ 0 };
}

bool elf_image_address(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < image->n_segments; i++) {
		const struct elf_segment *segment = &image->segments[i];

		if (offset - segment->offset < segment->file_size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

int elf_find_symbol(const char *path, const char *name, uint64_t *value, struct error *error)
{
	static const uint32_t tables[] = { SHT_SYMTAB, SHT_DYNSYM };
	CLEANUP(elf_file_close) struct elf_file file = { .fd = -1 };
	int r = elf_file_open(&file, path, error);

	if (r < 0)
		return r;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (struct symbol_cursor cursor = symbols_of(file.elf, tables[i]);
		     next_defined_symbol(&cursor);)
			if (text_equal(cursor.name, name)) {
				*value = cursor.symbol.st_value;
				return 0;
			}
	return error_set(error, -ESRCH,
			 "%s: this ELF file has no symbol %s. Give the unstripped program that was recorded.",
			 path, name);
}
