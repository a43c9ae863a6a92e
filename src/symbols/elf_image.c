#include "symbols/elf_image.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

#define LARGEST_UNSIZED_FUNCTION 4096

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

static int elf_file_open(struct elf_file *file, const char *path, struct error *error)
{
	struct stat status;

	/* A mapped file may be a device, and opening one can have effects. */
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
	elf_version(EV_CURRENT);
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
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

		if (function || ((type == STT_OBJECT || type == STT_NOTYPE) && symbol->st_size))
			symtab_add(symtab, symbol->st_value & ~thumb_bit, symbol->st_size, cursor.name,
				   rank_of(symbol, cursor.name));
	}
	return symtab->n_symbols > 0;
}

static bool find_debug_path(Elf *elf, struct buf *path)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = next_section(elf, section, SHT_NOTE, &header));) {
		Elf_Data *data = elf_getdata(section, NULL);
		size_t name_at, id_at;
		GElf_Nhdr note;

		if (!data || !gelf_getnote(data, 0, &note, &name_at, &id_at) ||
		    note.n_type != NT_GNU_BUILD_ID)
			continue;
		buf_add_text(path, "/usr/lib/debug/.build-id/");
		for (size_t i = 0; i < MIN(note.n_descsz, 64); i++)
			buf_printf(path, "%02x%s", ((const uint8_t *)data->d_buf)[id_at + i], i ? "" : "/");
		buf_add_text(path, ".debug");
		return true;
	}
	return false;
}

static bool add_debug_symbols(struct symtab *symtab, Elf *elf)
{
	CLEANUP(buf_release) struct buf path = { 0 };
	CLEANUP(elf_file_close) struct elf_file debug = { .fd = -1 };

	return find_debug_path(elf, &path) && elf_file_open(&debug, path.data, NULL) == 0 &&
	       add_symbols(symtab, &debug, SHT_SYMTAB);
}

int elf_image_load(const char *path, struct elf_image *image, struct error *error)
{
	CLEANUP(elf_file_close) struct elf_file file = { .fd = -1 };
	int r = elf_file_open(&file, path, error);
	GElf_Phdr segment;

	if (r < 0)
		return r;
	*image = (struct elf_image){ .relocated = file.header.e_type == ET_DYN };
	for (int i = 0; gelf_getphdr(file.elf, i, &segment); i++) {
		image->is_dynamic |= segment.p_type == PT_DYNAMIC;
		if (segment.p_type == PT_LOAD)
			*ARRAY_APPEND(image->segments, image->n_segments) =
				(struct elf_segment){ segment.p_offset, segment.p_filesz, segment.p_vaddr,
						      segment.p_flags & PF_X };
	}
	if (!add_symbols(&image->symtab, &file, SHT_SYMTAB) && !add_debug_symbols(&image->symtab, file.elf))
		add_symbols(&image->symtab, &file, SHT_DYNSYM);
	symtab_fill_sizes(&image->symtab, LARGEST_UNSIZED_FUNCTION);
	symtab_index(&image->symtab);
	return 0;
}

void elf_image_release(struct elf_image *image)
{
	symtab_release(&image->symtab);
	free(image->segments);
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
