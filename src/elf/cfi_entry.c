#include "elf/cfi_entry.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* Compilers write about 30 bytes. Every function's entry makes us read its common one again. */
#define MAX_COMMON_BYTES 256
#define MAX_INSTRUCTION_BYTES (256 * KIB)
/* libdw keeps a rule for every register up to the highest, and copies them all to remember them. */
#define MAX_REGISTER 255
#define MAX_REMEMBERED 64

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_u16(cursor);
	case DW_EH_PE_uleb128:
		return cursor_varint(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

/* The part that entries of both kinds begin with. */
struct head {
	bool is_common;
	uint64_t common_offset;
	struct cursor body;
	uint64_t end; /* 0 if the entry does not fit in the section */
};

static struct head read_head(const struct cfi_section *section, uint64_t offset)
{
	struct cursor rest = cursor_over(section->data, section->bytes);
	struct head head = { 0 };

	cursor_bytes(&rest, offset);

	uint32_t length = cursor_u32(&rest);
	bool wide = length == UINT32_MAX;

	head.body = cursor_part(&rest, wide ? cursor_u64(&rest) : length);
	if (rest.failed)
		return head;
	head.end = section->bytes - rest.left;

	uint64_t id_offset = head.end - head.body.left;
	uint64_t id = wide ? cursor_u64(&head.body) : cursor_u32(&head.body);

	head.is_common = section->is_eh_frame ? !id : id == (wide ? UINT64_MAX : UINT32_MAX);
	head.common_offset = section->is_eh_frame ? id_offset - id : id;
	return head;
}

static bool read_common(const struct cfi_section *section, uint64_t offset, Dwarf_CIE *common)
{
	static const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB
	};
	Elf_Data data = { .d_buf = (void *)section->data, .d_size = section->bytes };
	struct head head = read_head(section, offset);
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!head.is_common || head.body.failed || head.body.left > MAX_COMMON_BYTES ||
	    dwarf_next_cfi(ident, &data, section->is_eh_frame, offset, &next, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return false;
	*common = entry.cie;
	return common->initial_instructions <= common->initial_instructions_end;
}

/* How the functions that share a common entry write their addresses. */
static uint8_t address_encoding(const Dwarf_CIE *common)
{
	struct cursor data = cursor_over(common->augmentation_data, common->augmentation_data_size);

	for (const char *letter = common->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data);
		if (*letter == 'L')
			cursor_u8(&data);
		else if (*letter == 'P')
			read_encoded(&data, cursor_u8(&data));
	}
	return DW_EH_PE_absptr;
}

bool cfi_entry_read(const struct cfi_section *section, uint64_t offset, struct cfi_entry *entry,
		    uint64_t *next)
{
	struct head head = read_head(section, offset);
	struct cursor body = head.body;
	Dwarf_CIE common;

	*next = head.end;
	if (!body.left || head.is_common || !read_common(section, head.common_offset, &common))
		return false;

	uint8_t encoding = address_encoding(&common);

	*entry = (struct cfi_entry){
		.code_factor = common.code_alignment_factor,
		.data_factor = common.data_alignment_factor,
		.return_column = common.return_address_register,
		.is_signal_frame = strchr(common.augmentation, 'S'),
		.has_plain_addresses = encoding == DW_EH_PE_absptr,
		.common_instructions =
			cursor_over(common.initial_instructions,
				    common.initial_instructions_end - common.initial_instructions),
	};
	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		entry->start = section->address + (body.at - section->data);
	else if (encoding & 0xf0)
		return false;
	entry->start += read_encoded(&body, encoding);
	entry->bytes = read_encoded(&body, encoding);
	cursor_bytes(&body, common.augmentation[0] == 'z' ? cursor_varint(&body)
							  : common.fde_augmentation_data_size);
	entry->instructions = body;
	return !body.failed;
}

/* A letter for each operand: a register, a number, a block, an address, or its count of bytes. */
static const char *const operands_of[] = {
	[DW_CFA_nop] = "",
	[DW_CFA_set_loc] = "a",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rr",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "rn",
	[DW_CFA_def_cfa_register] = "r",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "rn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_AARCH64_negate_ra_state] = "",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

static bool skip_operand(struct cursor *code, char operand, const struct cfi_entry *entry)
{
	switch (operand) {
	case 'r':
		return cursor_varint(code) <= MAX_REGISTER;
	case 'n':
		cursor_varint(code);
		return true;
	case 'b':
		return cursor_bytes(code, cursor_varint(code));
	case 'a':
		return entry->has_plain_addresses && cursor_bytes(code, sizeof(uint64_t));
	default:
		return cursor_bytes(code, operand - '0');
	}
}

static const char *operands_for(uint8_t opcode)
{
	/* These three hold their first operand in the opcode's low bits. */
	if (opcode >= DW_CFA_advance_loc)
		return (opcode & 0xc0) == DW_CFA_offset ? "n" : "";
	return opcode < ARRAY_SIZE(operands_of) ? operands_of[opcode] : NULL;
}

static bool are_cheap(struct cursor code, const struct cfi_entry *entry)
{
	int remembered = 0;

	if (code.left > MAX_INSTRUCTION_BYTES)
		return false;
	while (code.left) {
		uint8_t opcode = cursor_u8(&code);
		const char *operand = operands_for(opcode);

		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (!operand || remembered > MAX_REMEMBERED)
			return false;
		for (; *operand; operand++)
			if (!skip_operand(&code, *operand, entry))
				return false;
	}
	return !code.failed;
}

bool cfi_entry_is_cheap(const struct cfi_entry *entry)
{
	return entry->return_column <= MAX_REGISTER &&
	       are_cheap(entry->common_instructions, entry) &&
	       are_cheap(entry->instructions, entry);
}
