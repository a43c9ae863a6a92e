	.file	"plan.c"
	.text
	.p2align 4
	.type	add_bundle, @function
add_bundle:
.LFB25:
	.cfi_startproc
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	movq	%rsi, %r13
	movq	%rdi, %rsi
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	movq	%rdx, %r12
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	movq	%rdi, %rbx
	subq	$312, %rsp
	.cfi_def_cfa_offset 368
	movq	%rsp, %r14
	movq	%r14, %rdi
	call	pack_empty_group@PLT
	cmpq	$0, 8(%rbx)
	jne	.L2
.L4:
	xorl	%ebp, %ebp
.L1:
	addq	$312, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	movl	%ebp, %eax
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L2:
	.cfi_restore_state
	movq	%r12, %rcx
	movq	%r13, %rdx
	movq	%r14, %rsi
	movq	%rbx, %rdi
	call	pack_add@PLT
	movl	%eax, %ebp
	testb	%al, %al
	je	.L4
	testq	%r12, %r12
	je	.L1
	movq	32(%rbx), %rsi
	movq	24(%rbx), %rdi
	movl	$24, %edx
	call	array_grow@PLT
	movq	32(%rbx), %rdx
	movq	%r14, %rsi
	movq	%rbx, %rdi
	movq	%rax, 24(%rbx)
	leaq	1(%rdx), %rcx
	leaq	(%rdx,%rdx,2), %rdx
	movq	%rcx, 32(%rbx)
	leaq	(%rax,%rdx,8), %r15
	call	pack_add_instructions@PLT
	movq	%r13, (%r15)
	xorl	$1, %eax
	movq	%r12, 8(%r15)
	movb	%al, 16(%r15)
	jmp	.L1
	.cfi_endproc
.LFE25:
	.size	add_bundle, .-add_bundle
	.p2align 4
	.globl	plan_group_find
	.type	plan_group_find, @function
plan_group_find:
.LFB23:
	.cfi_startproc
	movq	264(%rdi), %rdx
	testq	%rdx, %rdx
	je	.L16
	xorl	%eax, %eax
	jmp	.L15
	.p2align 4,,10
	.p2align 3
.L18:
	addq	$1, %rax
	cmpq	%rdx, %rax
	je	.L16
.L15:
	cmpq	%rsi, (%rdi,%rax,8)
	jne	.L18
	ret
	.p2align 4,,10
	.p2align 3
.L16:
	movl	$-1, %eax
	ret
	.cfi_endproc
.LFE23:
	.size	plan_group_find, .-plan_group_find
	.p2align 4
	.globl	plan_group_has_metric
	.type	plan_group_has_metric, @function
plan_group_has_metric:
.LFB24:
	.cfi_startproc
	movq	32(%rsi), %rdx
	movq	24(%rsi), %rsi
	jmp	pack_group_has@PLT
	.cfi_endproc
.LFE24:
	.size	plan_group_has_metric, .-plan_group_has_metric
	.p2align 4
	.globl	plan_new
	.type	plan_new, @function
plan_new:
.LFB32:
	.cfi_startproc
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	movl	%esi, %r14d
	movl	$64, %esi
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	movq	%rdi, %rbx
	movl	$1, %edi
	subq	$440, %rsp
	.cfi_def_cfa_offset 496
	call	xcalloc@PLT
	movq	8(%rbx), %rdi
	pxor	%xmm0, %xmm0
	movl	$8, %esi
	movq	%rax, %r12
	movl	$33, %eax
	movaps	%xmm0, 96(%rsp)
	cmpl	%eax, %r14d
	movaps	%xmm0, 112(%rsp)
	cmovbe	%r14, %rax
	movq	%rbx, 80(%rsp)
	movq	%rax, 88(%rsp)
	call	xcalloc@PLT
	movq	8(%rbx), %rdi
	movl	$1, %esi
	movq	%rax, 120(%rsp)
	call	xcalloc@PLT
	movq	8(%rbx), %rcx
	movq	%rax, %rbp
	testq	%rcx, %rcx
	je	.L26
	movq	(%rbx), %rax
	movzbl	96(%rsp), %edx
	leaq	(%rax,%rcx,8), %rsi
	.p2align 4,,10
	.p2align 3
.L24:
	movq	(%rax), %rcx
	movl	32(%rcx), %ecx
	testl	%ecx, %ecx
	setne	%cl
	addq	$8, %rax
	orl	%ecx, %edx
	cmpq	%rax, %rsi
	jne	.L24
	movb	%dl, 96(%rsp)
	xorl	%r13d, %r13d
	leaq	80(%rsp), %r15
	.p2align 4,,10
	.p2align 3
.L25:
	movq	120(%rsp), %rax
	movl	$1, %edx
	movq	%r15, %rdi
	leaq	(%rax,%r13,8), %rsi
	movq	%r13, (%rsi)
	call	add_bundle
	movb	%al, 0(%rbp,%r13)
	addq	$1, %r13
	cmpq	8(%rbx), %r13
	jb	.L25
.L26:
	movq	32(%rbx), %rdi
	movl	$4, %esi
	call	xcalloc@PLT
	cmpq	$0, 32(%rbx)
	movq	%rax, 32(%r12)
	je	.L23
	negl	%r14d
	leaq	80(%rsp), %rax
	sbbl	%edi, %edi
	movq	%rax, 48(%rsp)
	xorl	%r14d, %r14d
	movq	%rbx, %rax
	addl	$2, %edi
	xorl	%r15d, %r15d
	movq	%r14, %rbx
	movq	%rax, %r14
	movl	%edi, (%rsp)
	movq	%r15, %r13
	jmp	.L30
	.p2align 4,,10
	.p2align 3
.L31:
	addq	$1, %rbx
	addq	$56, %r13
	cmpq	32(%r14), %rbx
	jnb	.L132
.L30:
	movq	24(%r14), %r15
	movq	48(%rsp), %rdi
	addq	%r13, %r15
	movq	32(%r15), %rdx
	movq	24(%r15), %rsi
	call	add_bundle
	testb	%al, %al
	jne	.L31
	movq	32(%r12), %rax
	movq	32(%r15), %rdx
	leaq	(%rax,%rbx,4), %rsi
	movl	(%rsp), %eax
	movl	%eax, (%rsi)
	testq	%rdx, %rdx
	je	.L31
	movq	24(%r15), %rax
	leaq	(%rax,%rdx,8), %rcx
	.p2align 4,,10
	.p2align 3
.L33:
	movq	(%rax), %rdx
	cmpb	$0, 0(%rbp,%rdx)
	jne	.L32
	movl	$2, (%rsi)
.L32:
	addq	$8, %rax
	cmpq	%rax, %rcx
	jne	.L33
	addq	$1, %rbx
	addq	$56, %r13
	cmpq	32(%r14), %rbx
	jb	.L30
.L132:
	movq	%r14, %rbx
.L23:
	movq	112(%rsp), %rdi
	testq	%rdi, %rdi
	jne	.L133
.L28:
	movq	88(%rsp), %rax
	movq	%r12, %rsi
	movq	%rbx, %rdi
	movl	%eax, (%r12)
	call	turns_lay_out@PLT
	movq	104(%rsp), %rdi
	call	free@PLT
	movq	120(%rsp), %rdi
	call	free@PLT
	movq	%rbp, %rdi
	call	free@PLT
	addq	$440, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	movq	%r12, %rax
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
.L133:
	.cfi_restore_state
	movl	$24, %esi
	call	xcalloc@PLT
	movq	88(%rsp), %rcx
	movq	104(%rsp), %rdi
	movq	%rax, %r15
	cmpq	$-1, %rcx
	je	.L34
	movq	112(%rsp), %rax
	movq	%rbp, 16(%rsp)
	xorl	%r14d, %r14d
	movq	%rcx, %r13
	movq	%rdi, (%rsp)
	movq	80(%rsp), %r9
	movl	$1, %r10d
	leaq	(%rax,%rax,2), %rdx
	leaq	(%rdi,%rdx,8), %r11
	testq	%rax, %rax
	je	.L123
.L136:
	movq	%rcx, 8(%rsp)
	movq	%rax, %rcx
	.p2align 4,,10
	.p2align 3
.L41:
	movq	(%rsp), %rdx
	jmp	.L40
	.p2align 4,,10
	.p2align 3
.L36:
	addq	$24, %rdx
	cmpq	%rdx, %r11
	je	.L134
.L40:
	movzbl	16(%rdx), %eax
	cmpl	%eax, %r10d
	jne	.L36
	movq	8(%rdx), %rdi
	movq	(%rdx), %rax
	testq	%rdi, %rdi
	je	.L37
	movl	16(%r9), %ebp
	leaq	(%rax,%rdi,8), %r8
	xorl	%edi, %edi
	.p2align 4,,10
	.p2align 3
.L39:
	movq	(%rax), %rsi
	cmpl	%ebp, %esi
	je	.L38
	cmpl	%esi, 20(%r9)
	setne	%sil
	movzbl	%sil, %esi
	addq	%rsi, %rdi
.L38:
	addq	$8, %rax
	cmpq	%rax, %r8
	jne	.L39
.L37:
	cmpq	%rdi, %r13
	jne	.L36
	movdqu	(%rdx), %xmm1
	leaq	(%r14,%r14,2), %rax
	addq	$24, %rdx
	addq	$1, %r14
	leaq	(%r15,%rax,8), %rax
	movups	%xmm1, (%rax)
	movq	-8(%rdx), %rsi
	movq	%rsi, 16(%rax)
	cmpq	%rdx, %r11
	jne	.L40
	.p2align 4,,10
	.p2align 3
.L134:
	subq	$1, %r13
	jnb	.L41
	movq	%rcx, %rax
	movq	8(%rsp), %rcx
.L42:
	testl	%r10d, %r10d
	je	.L135
	xorl	%r10d, %r10d
	movq	%rcx, %r13
	testq	%rax, %rax
	jne	.L136
.L123:
	subq	$1, %r13
	jb	.L42
	subq	$1, %r13
	jnb	.L123
	jmp	.L42
.L135:
	movq	16(%rsp), %rbp
	movq	(%rsp), %rdi
.L34:
	call	free@PLT
	movq	112(%rsp), %rdx
	movq	%r12, %rcx
	movq	%r15, %rsi
	leaq	80(%rsp), %rdi
	movq	%r15, 104(%rsp)
	movq	%rdi, 48(%rsp)
	call	pack@PLT
	movq	80(%rsp), %r14
	movl	$8, %esi
	movq	8(%r14), %rdi
	call	xcalloc@PLT
	movq	%rax, %r8
	movq	16(%r12), %rax
	testq	%rax, %rax
	je	.L45
	movq	8(%r12), %r15
	leaq	(%rax,%rax,8), %rdx
	leaq	(%rax,%rdx,4), %rax
	movq	%r15, %rsi
	leaq	(%r15,%rax,8), %rdi
	.p2align 4,,10
	.p2align 3
.L46:
	movq	264(%rsi), %rdx
	movq	%rsi, %rax
	leaq	(%rsi,%rdx,8), %rcx
	testq	%rdx, %rdx
	je	.L50
	.p2align 4,,10
	.p2align 3
.L47:
	movq	(%rax), %rdx
	addq	$8, %rax
	addq	$1, (%r8,%rdx,8)
	cmpq	%rax, %rcx
	jne	.L47
.L50:
	addq	$296, %rsi
	cmpq	%rsi, %rdi
	jne	.L46
	leaq	128(%rsp), %rcx
	movq	%rbx, 72(%rsp)
	xorl	%eax, %eax
	movq	%r15, %rdx
	movq	%rcx, (%rsp)
	movq	%r12, %r15
	movq	%rax, %r12
	movq	%rbp, 64(%rsp)
	movq	%r8, %rbp
	.p2align 4,,10
	.p2align 3
.L48:
	leaq	(%r12,%r12,8), %rcx
	leaq	(%r12,%rcx,4), %r8
	leaq	0(,%r8,8), %r9
	movq	264(%rdx,%r9), %rcx
	leaq	-1(%rcx), %r13
	testq	%rcx, %rcx
	je	.L51
	movq	%r12, 56(%rsp)
	movq	%r14, %r8
	movq	%rdx, %r12
	movq	%r13, %r14
	movq	%rbp, %r13
	.p2align 4,,10
	.p2align 3
.L58:
	addq	%r9, %r12
	movq	(%r12,%r14,8), %rax
	cmpq	$1, 0(%r13,%rax,8)
	jbe	.L52
	cmpl	16(%r8), %eax
	je	.L52
	cmpl	20(%r8), %eax
	je	.L52
	movq	(%rsp), %rdi
	movl	$37, %ecx
	movq	%r12, %rsi
	xorl	%ebp, %ebp
	rep movsq
	leaq	0(,%r14,8), %rdi
	movq	%r9, 16(%rsp)
	leaq	8(%r12,%rdi), %rsi
	addq	%r12, %rdi
	movq	%r8, 8(%rsp)
	movq	264(%r12), %rax
	leaq	-1(%rax), %rdx
	subq	%r14, %rax
	movq	%rdx, 264(%r12)
	leaq	-8(,%rax,8), %rdx
	call	memmove@PLT
	cmpq	$0, 112(%rsp)
	movq	8(%rsp), %r8
	movq	16(%rsp), %r9
	je	.L52
	movq	%r13, 16(%rsp)
	movq	%rbp, %rbx
	movq	%r12, 40(%rsp)
	movq	%r14, 24(%rsp)
	movq	%r9, 32(%rsp)
	jmp	.L53
	.p2align 4,,10
	.p2align 3
.L54:
	addq	$1, %rbx
	cmpq	112(%rsp), %rbx
	jnb	.L137
.L53:
	movq	104(%rsp), %rdx
	leaq	(%rbx,%rbx,2), %rax
	movq	(%rsp), %rdi
	leaq	(%rdx,%rax,8), %rbp
	movq	8(%rbp), %rdx
	movq	0(%rbp), %rsi
	call	pack_group_has@PLT
	testb	%al, %al
	je	.L54
	cmpq	$0, 16(%r15)
	movq	8(%rbp), %r14
	movq	0(%rbp), %rbp
	je	.L130
	xorl	%r13d, %r13d
	xorl	%r12d, %r12d
	.p2align 4,,10
	.p2align 3
.L55:
	movq	8(%r15), %rdi
	movq	%r14, %rdx
	movq	%rbp, %rsi
	addq	%r13, %rdi
	call	pack_group_has@PLT
	testb	%al, %al
	jne	.L54
	addq	$1, %r12
	addq	$296, %r13
	cmpq	16(%r15), %r12
	jb	.L55
.L130:
	movq	40(%rsp), %r12
	movq	(%rsp), %rsi
	movl	$37, %ecx
	movq	8(%rsp), %r8
	movq	16(%rsp), %r13
	movq	%r12, %rdi
	movq	24(%rsp), %r14
	movq	32(%rsp), %r9
	rep movsq
.L52:
	subq	$1, %r14
	jb	.L126
.L138:
	movq	8(%r15), %r12
	jmp	.L58
	.p2align 4,,10
	.p2align 3
.L137:
	movq	24(%rsp), %r14
	movq	8(%rsp), %r8
	movq	16(%rsp), %r13
	movq	32(%rsp), %r9
	subq	$1, %r14
	jnb	.L138
	.p2align 4,,10
	.p2align 3
.L126:
	movq	56(%rsp), %r12
	movq	%r8, %r14
	movq	%r13, %rbp
.L51:
	addq	$1, %r12
	cmpq	16(%r15), %r12
	jnb	.L127
	movq	8(%r15), %rdx
	jmp	.L48
.L127:
	movq	%rbp, %r8
	movq	72(%rsp), %rbx
	movq	64(%rsp), %rbp
	movq	%r15, %r12
.L45:
	movq	%r8, %rdi
	call	free@PLT
	movq	16(%r12), %r14
	testq	%r14, %r14
	je	.L59
	movq	%rbp, 16(%rsp)
	xorl	%r8d, %r8d
	xorl	%r14d, %r14d
	movq	%rbx, 24(%rsp)
	movq	%r8, %r10
	movq	%r12, %rbx
	.p2align 4,,10
	.p2align 3
.L66:
	movq	8(%rbx), %rcx
	movq	80(%rsp), %r11
	leaq	(%rcx,%r10), %r13
	movq	264(%r13), %r15
	testq	%r15, %r15
	je	.L60
	movl	16(%r11), %r9d
	movq	%r13, %rax
	leaq	0(%r13,%r15,8), %rsi
	xorl	%edi, %edi
	.p2align 4,,10
	.p2align 3
.L62:
	movq	(%rax), %rdx
	cmpl	%r9d, %edx
	je	.L61
	cmpl	%edx, 20(%r11)
	setne	%dl
	movzbl	%dl, %edx
	addq	%rdx, %rdi
.L61:
	addq	$8, %rax
	cmpq	%rax, %rsi
	jne	.L62
	testq	%rdi, %rdi
	je	.L60
.L64:
	movq	48(%rsp), %rdi
	movq	%r13, %rsi
	movq	%r10, 8(%rsp)
	movq	%r8, (%rsp)
	call	pack_add_instructions@PLT
	movq	80(%rsp), %rdi
	movq	%r13, %rsi
	call	counters_arrange@PLT
	movq	8(%rbx), %rdx
	leaq	(%r14,%r14,8), %rax
	movq	%r13, %rsi
	leaq	(%r14,%rax,4), %rax
	movl	$37, %ecx
	movq	(%rsp), %r8
	movq	8(%rsp), %r10
	leaq	(%rdx,%rax,8), %rax
	addq	$1, %r14
	movq	%rax, %rdi
	rep movsq
.L63:
	addq	$1, %r8
	addq	$296, %r10
	cmpq	16(%rbx), %r8
	jb	.L66
	movq	%rbx, %r12
	movq	16(%rsp), %rbp
	movq	24(%rsp), %rbx
.L59:
	movq	%r14, 16(%r12)
	jmp	.L28
.L60:
	testq	%r14, %r14
	je	.L64
	movq	%rbx, 8(%rsp)
	xorl	%ebp, %ebp
	movq	%rcx, %rbx
	movq	%r10, %r12
	movq	%r8, (%rsp)
	jmp	.L65
	.p2align 4,,10
	.p2align 3
.L140:
	addq	$1, %rbp
	addq	$296, %rbx
	cmpq	%r14, %rbp
	je	.L139
.L65:
	movq	%r15, %rdx
	movq	%r13, %rsi
	movq	%rbx, %rdi
	call	pack_group_has@PLT
	testb	%al, %al
	je	.L140
	movq	(%rsp), %r8
	movq	8(%rsp), %rbx
	movq	%r12, %r10
	jmp	.L63
.L139:
	movq	(%rsp), %r8
	movq	8(%rsp), %rbx
	movq	%r12, %r10
	jmp	.L64
	.cfi_endproc
.LFE32:
	.size	plan_new, .-plan_new
	.p2align 4
	.globl	plan_free
	.type	plan_free, @function
plan_free:
.LFB33:
	.cfi_startproc
	testq	%rdi, %rdi
	je	.L141
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rdi, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 24
	.cfi_offset 3, -24
	subq	$8, %rsp
	.cfi_def_cfa_offset 32
	cmpq	$0, 16(%rdi)
	je	.L143
	xorl	%ebx, %ebx
	.p2align 4,,10
	.p2align 3
.L144:
	movq	8(%rbp), %rdx
	leaq	(%rbx,%rbx,8), %rax
	leaq	(%rbx,%rax,4), %rax
	addq	$1, %rbx
	leaq	(%rdx,%rax,8), %rax
	movq	280(%rax), %rdi
	call	free@PLT
	cmpq	16(%rbp), %rbx
	jb	.L144
.L143:
	movq	8(%rbp), %rdi
	call	free@PLT
	movq	40(%rbp), %rdi
	call	free@PLT
	movq	56(%rbp), %rdi
	call	free@PLT
	movq	32(%rbp), %rdi
	call	free@PLT
	addq	$8, %rsp
	.cfi_def_cfa_offset 24
	movq	%rbp, %rdi
	popq	%rbx
	.cfi_restore 3
	.cfi_def_cfa_offset 16
	popq	%rbp
	.cfi_restore 6
	.cfi_def_cfa_offset 8
	jmp	free@PLT
	.p2align 4,,10
	.p2align 3
.L141:
	ret
	.cfi_endproc
.LFE33:
	.size	plan_free, .-plan_free
	.ident	"GCC: (Debian 12.2.0-14+deb12u1) 12.2.0"
	.section	.note.GNU-stack,"",@progbits
