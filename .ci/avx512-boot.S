// A 64 KiB ROM that stands in for both the BIOS and the boot loader. Bochs has
// already put the uncompressed kernel and the initramfs in memory, so all that
// is left is to enter protected mode and start Linux through its PVH entry.
// emulate-avx512 defines the upper-case symbols.

#define IN_ROM(label) (0xf0000 + label - rom)

	.code16
rom:
	cli
	lgdtl	%cs:gdt_pointer - rom
	mov	$1, %eax		// protection on; paging off
	mov	%eax, %cr0
	ljmpl	$8, $IN_ROM(protected)

	.code32
protected:
	mov	$16, %eax
	mov	%eax, %ds
	mov	%eax, %es
	mov	%eax, %ss

	// Bochs loads the image into consecutive host blocks, but gives blocks to
	// guest addresses on first use: use them in order, so that the two agree.
	mov	$KERNEL_ADDRESS, %esi
1:	mov	(%esi), %eax
	add	$4096, %esi
	cmp	$INITRD_ADDRESS + INITRD_SIZE + 4096, %esi
	jb	1b

	// The kernel borrows start_info as a stack, so it needs a writable copy.
	mov	$0x1000, %ebx
	mov	$IN_ROM(start_info), %esi
	mov	%ebx, %edi
	mov	$initrd - start_info, %ecx
	rep movsb
	mov	$KERNEL_ENTRY, %eax
	jmp	*%eax

	.balign	8
gdt:
	.quad	0, 0x00cf9b000000ffff, 0x00cf93000000ffff // null, flat code, flat data
gdt_pointer:
	.word	gdt_pointer - gdt - 1
	.long	IN_ROM(gdt)

	.balign	8
start_info:					// Xen's struct hvm_start_info
	.long	0x336ec578, 1, 0, 1		// magic, version, flags, modules
	.quad	IN_ROM(initrd), IN_ROM(command_line), 0, IN_ROM(memory_map)
	.long	2, 0				// entries in the memory map
initrd:
	.quad	INITRD_ADDRESS, INITRD_SIZE, 0, 0
memory_map:					// address, size, type 1 (RAM)
	.quad	0, 0x9f000, 1
	.quad	1 << 20, (MEMORY_MIB - 1) << 20, 1

command_line:
	.ascii	"console=ttyS0,115200 quiet "
	.ascii	"reboot=t panic=-1 "		// end in a triple fault, on which Bochs exits
	.ascii	"acpi=off pci=off nolapic "	// no BIOS has set these up
	.ascii	"clearcpuid=amx_tile "		// Bochs' AMX state crashes the kernel
	.ascii	"tsc=reliable tsc_early_khz=200000 " // one tick per instruction: ips in bochsrc
	.ascii	"idle=halt ibt=off mitigations=off cryptomgr.notests " // the rest saves time
	.asciz	"initcall_blacklist=jent_mod_init,init_kprobe_trace,trace_eval_init,tracer_init_tracefs,load_system_certificate_list,bpf_tcp_ca_kfunc_init"

	.org	0xfff0				// the reset vector
	.code16
	ljmp	$0xf000, $0
	.org	0x10000
