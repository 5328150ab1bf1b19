"""Each rule finds its faults, and is not misled by the idioms of hand-written assembly."""

import unittest

from check.checking import CheckTest, findings
from support.command import run

CALL = "push rbx; {}; pop rbx; ret"
REALIGNED = "push rbp; mov rbp, rsp; {}; call outside; leave; ret"

# The body of a function, and what is found in it.
X86_64 = [
    ("push rbx; push rbp; xor ebx, ebx; pop rbx; pop rbp; ret",
     ["preserved-register rbp", "preserved-register rbx"]),
    ("mov [rsp-8], ebx; mov ebx, [rsp-8]; ret", ["preserved-register rbx"]),
    ("mov bl, 1; ret", ["preserved-register rbx"]),
    ("mov eax, 1; cpuid; ret", ["preserved-register rbx"]),
    ("movq xmm8, rbx; mov ebx, 1; movq rbx, xmm8; ret", []),
    ("xchg rbx, rdi; mov eax, [rbx]; xchg rbx, rdi; ret", []),
    ("test edi, edi; jz 1f; mov r12, rdi; 1: jmp outside", ["preserved-register r12"]),
    ("push rbx; mov dword ptr [rsp+4], 0; pop rbx; ret", ["preserved-register rbx"]),
    ("mov [rdi], rbx; mov ebx, 1; mov rbx, [rdi]; ret", ["unanalysed"]),
    ("push rbx; mov rax, rsp; mov [rax], rdi; pop rbx; ret", ["preserved-register rbx"]),
    ("lea rax, [rip+1f]; mov [rdi], rax; ret; 1: mov r12, rdi; ret", ["preserved-register r12"]),
    ("lea rax, [rip+g]; ret; .p2align 4; g: mov r11, rsi; .cfi_startproc; mov rbx, r11; ret;"
     ".cfi_endproc", ["preserved-register rbx"]),
    ("int 0x2c; ret", []),
    # The stack
    ("push rbx; ret", ["stack-balance rsp"]),
    ("mov qword ptr [rsp-4096], 0; ret", []),
    ("mov qword ptr [rsp-256], 0; mov rax, [rsp-256]; ret", ["below-stack"]),
    ("mov rax, rsp; and rax, -32; movaps [rax-256], xmm0; ret", ["below-stack"]),
    ("mov rax, rsp; and rax, -32; movaps [rax-64], xmm0; ret", []),
    ("test edi, edi; jz 1f; push rax; 1: ret", ["stack-balance rsp"]),
    ("1: push rax; dec edi; jnz 1b; ret", ["stack-balance rsp"]),
    ("and rsp, -32; ret", ["stack-balance rsp"]),
    ("ret 8", ["stack-balance rsp"]),
    ("mov rax, rsp; and rsp, -64; sub rsp, 64; mov [rsp+8], rax; call outside; mov rsp, [rsp+8];"
     "ret", []),
    ("mov rax, rsp; sub rsp, 8; and rsp, -16; mov [rsp], rax; pop rsp; ret", []),
    ("mov rax, rsp; and rsp, -16; push rax; sub rsp, 40; add rsp, 24; pop rsp; ret",
     ["stack-balance rsp"]),
    ("mov r11, rsp; and r11, 31; add r11, 64; sub rsp, r11; mov [rsp+8], r11; call outside;"
     "add rsp, [rsp+8]; ret", []),
    ("mov r11, rsp; and r11, 31; add r11, 64; sub rsp, r11; push rbx; add rsp, r11; ret",
     ["stack-balance rsp"]),
    ("push rbp; mov rbp, rsp; shl rdi, 4; sub rsp, rdi; call outside; leave; ret", []),
    ("push rbp; mov rbp, rsp; sub rsp, rdi; call outside; leave; ret", ["unanalysed"]),
    ("lea r11, [rsp-0x3000]; 1: sub rsp, 0x1000; or qword ptr [rsp], 0; cmp rsp, r11; jne 1b;"
     "add rsp, 0x3000; ret", []),
    ("mov rsp, rdi; ret", ["unanalysed"]),
    ("mov [rsp], rdi; ret", ["return-address"]),
    ("pop rcx; jmp rcx", []),
    ("call rdi; ret", ["stack-alignment rsp"]),
    ("mov [rsp-128], rdi; mov rax, [rsp-128]; ret", []),
    ("mov [rsp-136], rdi; ret", ["below-stack"]),
    (CALL.format("mov [rsp-16], rdi; call outside; mov rax, [rsp-16]"), ["below-stack"]),
    # Two tests of one condition
    ("test edi, edi; jz 1f; push rbx; mov ebx, 1; 1: test edi, edi; jz 2f; pop rbx; 2: ret", []),
    ("mov ecx, edi; test edi, edi; jz 1f; mov [rsp-8], rbx; mov ebx, 1; 1: cmp ecx, 0; jne 2f; ret;"
     "2: mov rbx, [rsp-8]; ret", []),
    ("cmp edi, 4; jl 1f; push rbx; 1: jge 2f; ret; 2: pop rbx; ret", []),
    ("test edi, edi; jz 1f; push rbx; 1: test esi, esi; jz 2f; push rbp; 2: test esi, esi; jz 3f;"
     "pop rbp; 3: test edi, edi; jz 4f; pop rbx; 4: ret", []),
    ("cmp byte ptr [rdi], 0; jz 1f; push rbx; 1: cmp byte ptr [rdi], 0; jz 2f; pop rbx; 2: ret",
     ["unanalysed"]),
    ("test edi, edi; jz 1f; push rbx; 1: dec edi; test edi, edi; jz 2f; pop rbx; 2: ret",
     ["stack-balance rsp"]),
    ("test edi, edi; jz 1f; push rbx; 1: test edi, edi; jnz 2f; pop rbx; 2: ret",
     ["stack-balance rsp"]),
    ("1: test edi, edi; jnz 2f; ret; 2: dec edi; jz 3f; jmp 1b; 3: mov ebx, 1; ret",
     ["preserved-register rbx"]),
    # Entry points that are no functions of the convention
    (".cfi_startproc; .cfi_adjust_cfa_offset 16; add rsp, 16; jmp [rdi]; .cfi_endproc",
     ["unanalysed"]),
    (".cfi_startproc; .cfi_adjust_cfa_offset 8; push rbx; pop rbx; .cfi_adjust_cfa_offset -8; ret;"
     ".cfi_endproc", ["unwind-info"]),
    ("mov rsp, rbx; ret", ["unanalysed"]),
    ("mov [rdi], rbx; mov rax, rbp; xor rax, [rsi]; mov [rdi+8], rax; ret", ["unanalysed"]),
    ("ret; .globl version; version: .short 0x0113; .byte 2, 3; .globl g; g: ret", ["unanalysed"]),
    (CALL.format("lea rax, [rip+1f]; call [rax+rdi*8]; mov eax, [rsi]") + "; .data; 1: .quad 0",
     ["unanalysed"]),
    # Helpers
    ("call 1f; ret; 1: xor eax, eax; ret", []),
    ("call 1f; ret; 1: call outside; ret", []),
    (CALL.format("call 1f") + "; 1: call outside; ret", ["stack-alignment rsp"]),
    (CALL.format("call 1f") + "; 1: mov [rsp+8], rdi; ret", ["preserved-register rbx"]),
    ("mov r11, rdi; call 1f; mov rax, r11; ret; 1: inc r11; ret", []),
    ("call 1f; ret; 1: mov eax, [r11]; ret", ["undefined-read r11"]),
    ("call 1f; 1: pop rax; ret", []),
    ("call 1f; ret; 1: push rbx; mov rbx, rsp; and rsp, -16; call outside; mov rsp, rbx; pop rbx;"
     "ret", []),
    ("call 1f; ret; 1: push rbx; mov rbx, rsp; shr rsp, 4; shl rsp, 4; call outside;"
     "mov rsp, rbx; pop rbx; ret", []),
    ("call 1f; ret; 1: push rbx; mov rbx, rsp; shl rdi, 4; sub rsp, rdi; call outside;"
     "mov rsp, rbx; pop rbx; ret", ["stack-alignment rsp"]),
    ("lea rdi, [rip]; call __tls_get_addr; ret", []),
    ("ret; .type g, @function; g: mov ebx, 1; ret; .data; .quad g", ["preserved-register rbx"]),
    ("ret; .type g, @function; g: mov ebx, 1; ret", ["unanalysed"]),
    # What carries nothing
    ("lea rax, [rdi+r11]; ret", ["undefined-read r11"]),
    ("mov eax, [rbx]; ret", ["undefined-read rbx"]),
    ("1: add r11, [rdi]; dec esi; jnz 1b; mov rax, r11; ret", ["undefined-read r11"]),
    ("1: add rax, [rdi]; dec esi; jnz 1b; ret", ["undefined-read rax"]),
    ("1: inc dword ptr [rdi]; dec r11; jnz 1b; ret", ["undefined-read r11"]),
    ("mov al, [rdi]; add eax, esi; mov [rdi], al; ret", []),
    ("test edi, edi; jz 1f; mov r11, rsi; 1: mov eax, [r11]; ret", ["undefined-read r11"]),
    ("test edi, edi; jz 1f; mov r11, rsi; 1: test edi, edi; jz 2f; mov eax, [r11]; 2: ret", []),
    ('test edi, edi; jz 1f; mov r11, rsi; 1: mov eax, [r11]; ret; .ident "a compiler"', []),
    (CALL.format("call strlen; call puts"), ["undefined-read rdi"]),
    (CALL.format("call puts"), []),
    (CALL.format("mov edx, 5; call strlen; add rax, rdx"), ["undefined-read rdx"]),
    (CALL.format("movaps xmm1, xmm0; call sin; addsd xmm0, xmm1"), ["undefined-read xmm1"]),
    (CALL.format("mov r8, rdi; call outside; mov edi, eax; mov rsi, r8; call outside"),
     ["undefined-read r8"]),
    (CALL.format("call ldiv; add rax, rdx"), []),
    (CALL.format("call outside; mov rdi, rax; mov rsi, rax; rep movsb"), ["undefined-read rcx"]),
    ("mov rax, rdi; adc rax, rsi; ret", ["undefined-read cf"]),
    ("xor ecx, ecx; jrcxz 1f; 1: dec rdi; adc rsi, rsi; ret", []),
    ("jrcxz 1f; 1: dec rdi; adc rsi, rsi; ret", ["undefined-read cf"]),
    ("mov eax, edi; cmovz eax, esi; ret", ["undefined-read zf"]),
    (CALL.format("cmp edi, 1; call outside; jb 1f; 1: nop"), ["undefined-read cf"]),
    ("cmp edi, 1; call 1f; setc al; ret; 1: adc esi, esi; ret", []),
    ("mov rdx, 0xffffffff00000000; and rax, rdx; mov eax, eax; ret", []),
    ("movdqa xmm1, xmm0; paddd xmm1, xmm9; pshufd xmm2, xmm1, 0; movdqu [rdi], xmm0; ret", []),
    ("test esi, esi; jz 1f; paddd xmm1, xmm9; 1: pshufd xmm2, xmm1, 0; movdqu [rdi], xmm2; ret",
     ["undefined-read xmm9"]),
    ("paddd xmm1, xmm9; pmovmskb eax, xmm1; ret", ["undefined-read xmm9"]),
    ("addsd xmm0, xmm9; ret", ["undefined-read xmm9"]),
    ("push r11; pop rcx; cmp edi, 1; sbb r11, r11; sete r10b; movzx eax, r10b;"
     "cvtsi2sd xmm9, edi; pxor xmm10, xmm10; ret", []),
    (CALL.format("call outside; mov rax, rsi"), ["undefined-read rsi"]),
    (CALL.format("test edi, edi; jz 1f; call outside; 1: mov eax, [rsi]"), ["undefined-read rsi"]),
    (CALL.format("mov r8, rdi; 1: mov edi, [r8]; call outside; test eax, eax; jnz 1b"),
     ["undefined-read r8"]),
    (CALL.format("movaps xmm5, xmm0; call outside; paddd xmm0, xmm5"), ["undefined-read xmm5"]),
    (CALL.format("mov rbx, rdi; call puts; mov rdi, rbx; call printf"), ["variadic-count rax"]),
    ("jmp printf", []),
    ("mov rsi, rdi; lea rdi, [rip]; jmp printf", ["variadic-count rax"]),
    (CALL.format("lea rax, [rip]; mov rdi, rax; call printf"), ["variadic-count rax"]),
    # The toolchain's own routines
    ("call __morestack; ret", ["unanalysed"]),
    ("sub rsp, 184; jmp __sse_resms64x_12", ["unanalysed"]),
    ("push rbx; mov rax, [rdi]; jmp __x86_indirect_thunk_rax", ["unanalysed"]),
    ("ret; .globl mcount; .type mcount, @function; mcount: mov rdi, [rbp+8]; ret", ["unanalysed"]),
    (".cfi_startproc; .cfi_undefined rip; mov rdi, [rbx]; jmp outside; .cfi_endproc",
     ["unanalysed"]),
    (CALL.format("call outside; test al, al; jnz 1f; lea rdi, [rip]; call printf; 1: nop"), []),
    (CALL.format("call outside; test rax, rax; mov [rsp-8], rax; jnz 1f; lea rdi, [rip];"
                 "call printf; 1: nop"), []),
    # glibc's error() exits unless its status is 0
    (CALL.format("mov edi, 1; xor eax, eax; call error; push rax"), []),
    (CALL.format("xor edi, edi; xor eax, eax; call error; push rax; push rax"),
     ["stack-balance rsp"]),
    # Valgrind's mark for a request
    (CALL.format("call outside; rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51;"
                 "xchg rbx, rbx"), []),
    ("rol r11, 3; mov [rdi], r11; ret", ["undefined-read r11"]),
    # System calls: getpid, and pread64 with its fourth argument in the wrong register
    ("mov eax, 39; syscall; mov rax, r11; ret", ["syscall-clobber r11"]),
    ("mov eax, 17; syscall; ret", ["syscall-argument r10"]),
    ("mov r10, rcx; mov eax, 17; syscall; ret", []),
    # States
    (CALL.format("std; call outside; cld"), ["direction-flag"]),
    ("test edi, edi; jz 1f; std; 1: ret", ["direction-flag"]),
    ("pushfq; or qword ptr [rsp], 0x400; popfq; ret", ["direction-flag"]),
    ("pushfq; or dword ptr [rsp], 0x400; popfq; cld; ret", []),
    ("pushfq; pop rax; or eax, 0x400; push rax; popfq; ret", ["direction-flag"]),
    ("push 0x602; popfq; ret", ["direction-flag"]),
    ("pushfq; std; popfq; ret", []),
    ("std; pushfq; cld; popfq; ret", ["direction-flag"]),
    ("pushfq; pop rax; xor eax, 0x200000; push rax; popfq; ret", []),
    ("push rdi; popfq; ret", ["unanalysed"]),
    ("vmovdqu ymm0, [rdi]; vmovdqu [rsi], ymm0; ret", ["avx-state"]),
    ("vmovdqu ymm0, [rdi]; vmovdqu [rsi], ymm0; vzeroupper; ret", []),
    # Unwind data
    (".cfi_startproc; push rbx; .cfi_def_cfa_offset 16; mov ebx, 1; pop rbx;"
     ".cfi_def_cfa_offset 8; ret; .cfi_endproc", ["unwind-info rbx"]),
    (".cfi_startproc; push rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -24; mov ebx, 1;"
     "call outside; pop rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc", ["unwind-info rbx"]),
    (".cfi_startproc; push rbx; .cfi_def_cfa_offset 16; mov ebx, 1; call outside; pop rbx;"
     ".cfi_def_cfa_offset 8; ret; .cfi_endproc", ["unwind-info rbx"]),
    (".cfi_startproc; mov rax, rsp; .cfi_def_cfa_register rax; and rsp, -32; push rax;"
     "1: sub rsp, 32; mov rcx, [rsp+32]; mov [rsp], rcx; dec edi; jnz 1b; mov rsi, [rsp];"
     ".cfi_def_cfa_register rsi; mov rsp, rsi; .cfi_def_cfa_register rsp; ret; .cfi_endproc",
     ["unanalysed"]),
    # Jumps
    ("and edi, 1; lea rax, [rip+3f]; movsxd rdx, dword ptr [rax+rdi*4]; add rax, rdx; jmp rax;"
     "1: ret; 2: mov ebx, 1; ret; .section .rodata; 3: .long 1b-3b, 2b-3b",
     ["preserved-register rbx"]),
    ("lea rax, [rip+1f]; add rax, rdi; jmp rax; 1: ret", ["unanalysed"]),
    ("push rbx; jmp rdi", ["stack-balance rsp"]),
    ("mov rax, [rdi]; push rax; ret", ["unanalysed"]),
    ("sub rsp, 8; ret", ["stack-balance rsp"]),
    # A cold part that ends in a case that cannot happen, and then another function's
    (".cfi_startproc; push rbx; .cfi_def_cfa_offset 16; test edi, edi; jz 1f; pop rbx;"
     ".cfi_def_cfa_offset 8; ret; .cfi_endproc; .cfi_startproc; .cfi_def_cfa_offset 16;"
     "1: mov [rsi], edi; .cfi_endproc; .cfi_startproc; .cfi_def_cfa_offset 48; call abort;"
     ".cfi_endproc", []),
    (".cfi_startproc; test edi, edi; jz 1f; ret; .cfi_endproc; .cfi_startproc; f.cold: 1: inc esi;"
     ".cfi_endproc; .type g, @function; g: mov ebx, 1; ret", ["unanalysed"]),
    # An exported label, as in QEMU's safe_syscall_base
    (".cfi_startproc; push rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16; mov rbp, rdi;"
     ".globl mark; mark: mov eax, [rbp]; pop rbp; .cfi_def_cfa_offset 8; ret; .cfi_endproc;"
     ".size f, .-f", []),
]

AARCH64 = [
    ("mov x19, x0; mov x28, x0; ret", ["preserved-register x19", "preserved-register x28"]),
    ("mov v8.d[1], x0; ret", []),
    ("xtn2 v8.4s, v0.2d; xtn v9.2s, v0.2d; ret", ["preserved-register v9"]),
    ("str s8, [sp, -16]!; movi v8.2d, 0; ldr s8, [sp], 16; ret", ["preserved-register v8"]),
    ("paciasp; stp x29, x30, [sp, -16]!; bl outside; ldp x29, x30, [sp], 16; autiasp; ret", []),
    ("paciasp; ret", ["return-address x30"]),
    ("paciasp; b outside", ["return-address x30"]),
    ("autiasp; ret", ["return-address x30"]),
    ("pacibsp; retaa", ["return-address x30"]),
    ("pacibsp; retab", []),
    ("pacia x30, sp; autiasp; ret", []),
    ("paciasp; sub sp, sp, 16; autiasp; add sp, sp, 16; ret", ["return-address x30"]),
    ("paciasp; str x30, [sp, -16]!; xpaclri; mov x0, x30; ldr x30, [sp], 16; retaa", []),
    ("sub sp, sp, 8; str x0, [sp, 8]; add sp, sp, 8; ret", ["stack-alignment sp"]),
    ("str x19, [sp, -8]!; ldr x19, [sp], 8; ret", ["stack-alignment sp"]),
    ("sub sp, sp, 8; mov x1, sp; str x0, [x1]; add sp, sp, 8; ret", []),
    ("adc x0, x0, x1; ret", ["undefined-read cf"]),
    ("caspal x0, x1, x2, x3, [x4]; ret", []),
    ("casp x20, x21, x2, x3, [x4]; ret",
     ["preserved-register x20", "preserved-register x21"]),
    ("ptrue p0.s; ld1w z0.s, p0/z, [x0]; fmla z0.s, p0/m, z1.s, z2.s; st1w z0.s, p0, [x0]; ret",
     []),
    ("ptrue p0.s; ld3w {z7.s-z9.s}, p0/z, [x0]; lastb w19, p0, z7.s; ret",
     ["preserved-register v8", "preserved-register v9", "preserved-register x19"]),
    ("addvl sp, sp, -2; str z8, [sp, 1, mul vl]; mov z8.b, 0; ldr z8, [sp, 1, mul vl];"
     "addvl sp, sp, 2; ret", []),
    ("addvl sp, sp, -1; add sp, sp, 16; ret", ["stack-balance sp"]),
    ("1: cbz x0, 2f; blr x30; 2: ldr x0, [x2]; b 1b", []),
    ("mov x19, x0; blr x30", ["preserved-register x19"]),
    ("mov x10, x30; adr x13, 2f; bl 1f; 2: ret x10; 1: cbz x0, 3f; ret; 3: ret x13",
     ["unanalysed"]),
    ("mov x12, x30; ldr x13, 1f; ldr x14, 2f; cmp x0, 0; csel x15, x13, x14, eq; blr x15; ret x12;"
     "1: .quad outside; 2: .quad other", ["unanalysed"]),
    ("mov x12, x30; blr x0; ret x12", ["return-address x30"]),
    (".cfi_startproc; .cfi_def_cfa_offset 16; mov x1, 1; str x1, [sp, -16]!; add sp, sp, 16; ret;"
     ".cfi_endproc", []),
    (".cfi_startproc; str x30, [sp, -16]!; .cfi_def_cfa_offset 16; bl outside; ldr x30, [sp], 16;"
     "ret; .cfi_endproc", ["unwind-info x30"]),
    ("mov x9, 16; movk x9, 1, lsl 16; sub sp, sp, x9; add sp, sp, x9; ret", []),
    ("str x30, [x18], 8; bl outside; ldr x30, [x18, -8]!; ret", ["unanalysed"]),
    ("str x30, [sp, -16]!; mov x18, x0; bl outside; ldr x0, [x18]; ldr x30, [sp], 16; ret",
     ["undefined-read x18"]),
    ("bl outside; ret", ["return-address x30"]),
    ("mov x9, x30; bl 1f; ret x9; 1: add x0, x0, 1; ret", []),
    ("str x30, [sp, -8]!; bl outside; ldr x30, [sp], 8; ret", ["stack-alignment sp"]),
    ("str x0, [sp, -8]; ret", ["below-stack"]),
    ("ldr x0, [x18]; mov x18, x0; ret", []),
    ("stp x30, x19, [sp, -32]!; str d8, [sp, 16]; mov x19, x0; ldr q8, [x0]; bl outside;"
     "str q8, [x19]; ldr d8, [sp, 16]; ldp x30, x19, [sp], 32; ret", ["undefined-read v8"]),
]

# A function with one landing pad, at the label 3, for the calls before the label 2.
HANDLING = (".cfi_startproc; .cfi_personality 0x1b, f; .cfi_lsda 0x1b, 4f; push rbx;"
            ".cfi_def_cfa_offset 16; .cfi_offset rbx, -16; test edi, edi; jz 1f; call outside;"
            "pop rbx; .cfi_def_cfa_offset 8; ret; 1: .cfi_def_cfa_offset 16; call outside; 2: {};"
            '.cfi_endproc; .section .gcc_except_table, "a"; 4: .byte 0xff, 0xff, 1, 4;'
            ".uleb128 0, 2b-f, 3b-f, 0")

# With `long f(char *p, int n, long, long, long, long, int last)`.
DECLARED = [
    ("mov rax, rsi; mov eax, eax; ret", []),
    ("movsxd rsi, esi; mov al, [rdi+rsi]; ret", []),
    ("lea eax, [rsi+1]; ret", []),
    ("add rdi, rsi; mov al, [rdi]; ret", ["upper-bits rsi"]),
    ("xor eax, eax; 1: dec rsi; jnz 1b; ret", ["upper-bits rsi"]),
    ("mov rdx, rsi; or dh, 0x10; mov eax, edx; ret", []),
    ("shr rsi, 28; and esi, 15; mov eax, esi; ret", []),
    ("shr rsi, 28; and esi, 31; mov eax, esi; ret", ["upper-bits rsi"]),
    ("shr rsi, 32; test sil, sil; jz 1f; 1: xor eax, eax; ret", ["upper-bits rsi"]),
    ("shr rsi, 2; mov eax, esi; ret", ["upper-bits rsi"]),
    ("mov rax, [rsp+8]; mov al, [rdi+rax]; ret", ["upper-bits"]),
    ("mov [rdi], esi; movd xmm0, esi; movq [rdi], xmm0; movq xmm1, rsi; movd [rdi], xmm1; ret", []),
    ("mov [rdi], rsi; ret", ["upper-bits rsi"]),
    ("movq xmm0, rsi; movq [rdi], xmm0; ret", ["upper-bits rsi"]),
    ("test esi, esi; cmovz rsi, rdi; mov al, [rsi]; ret", ["upper-bits rsi"]),
    ("mov [rsp+8], rdi; ret", []),
    ("mov [rsp+16], rdi; ret", ["caller-frame"]),
    ("cvttsd2si rax, xmm0; ret", ["undefined-read xmm0"]),
]


class Rules(CheckTest):
    def check_all(self, cases, kind, *options):
        for body, expected in cases:
            with self.subTest(body):
                self.assertEqual(findings(self.report(*options, self.function(body, kind))),
                                 expected)

    def test_x86_64(self):
        self.check_all(X86_64, "sysv")

    def test_aarch64(self):
        self.check_all(AARCH64, "a64")

    def test_with_a_prototype(self):
        header = self.write("f.h", "long f(char *p, int n, long, long, long, long, int last);")
        self.check_all(DECLARED, "sysv", "--header", header)

    def test_windows_rules_in_an_elf_file(self):
        self.check_all([
            ("mov rsi, rcx; ret", ["preserved-register rsi"]),
            ("mov [rsp+8], rsi; mov rsi, rcx; mov rsi, [rsp+8]; ret", []),
            ("movsd [rsp+8], xmm6; pxor xmm6, xmm6; movsd xmm6, [rsp+8]; ret",
             ["preserved-register xmm6"]),
            ("vzeroall; ret", sorted(f"preserved-register xmm{n}" for n in range(6, 16))),
            ("mov [rsp-8], rcx; ret", ["below-stack"]),
            ("sub rsp, 40; mov [rsp+8], rcx; call outside; mov rax, [rsp+8]; add rsp, 40; ret",
             ["stack-alignment"]),
            (REALIGNED.format("and rsp, -16"), ["stack-alignment"]),
            (REALIGNED.format("sub rsp, 16; and rsp, -64"), ["stack-alignment"]),
            (REALIGNED.format("and rsp, -16; sub rsp, 32"), []),
            (REALIGNED.format("sub rsp, 32; and rsp, -64"), []),
            (REALIGNED.format("and rsp, -32; shl rcx, 5; sub rsp, rcx"), []),
        ], "sysv", "-c", "x86_64-windows")

    def test_a_library_may_be_where_a_process_starts(self):
        code = self.function("ret; .globl start; .type start, @function; start: call outside; hlt")
        library = self.folder / "loader.so"
        for entry, expected in ("start", []), ("f", ["stack-alignment rsp"]):
            run("x86_64-linux-gnu-ld", "-shared", "-e", entry, "-o", library, code)
            self.assertEqual(findings(self.report(library)), expected)

    def test_late_unwind_data_for_an_argument_is_a_warning(self):
        body = (".cfi_startproc; push rax; .cfi_def_cfa_offset 16; push rdi; {};"
                ".cfi_def_cfa_offset 24; add rsp, 16; .cfi_def_cfa_offset 8; ret; .cfi_endproc")
        for between, expected in [("mov eax, 1", ["warning"]),
                                  ("pop rdi; push rbx; mov eax, 1", ["error", "warning"])]:
            found = self.report(self.function(body.format(between)))["findings"]
            self.assertEqual(sorted(each["severity"] for each in found), expected)

    def test_landing_pads(self):
        leave = "pop rbx; .cfi_def_cfa_offset 8; ret"
        self.check_all([
            (HANDLING.format("3: mov rdi, [rax]; call _Unwind_Resume"), []),
            (HANDLING.format("5: mov rdi, [rbx]; call _Unwind_Resume; 3: mov rbx, rax; jmp 5b"),
             []),
            (HANDLING.format(f"ud2; 3: mov rdi, rdx; call outside; {leave}"), []),
            (HANDLING.format(f"ud2; 3: mov ebp, 1; {leave}"), ["preserved-register rbp"]),
            (HANDLING.format("ud2; 3: mov rdi, [rsi]; call _Unwind_Resume"),
             ["undefined-read rsi"]),
        ], "sysv")

    def test_a_handler_of_a_try_block_on_windows(self):
        source = self.write("f.c", "int g(void); int f(void) { __try { return g(); }"
                                   '__except (1) { __asm__(CHANGE); return 1; } }')
        for change, expected in ('"nop"', []), ('"movl $1, %r15d"', ["preserved-register r15"]):
            run("clang-19", "--target=x86_64-windows-msvc", "-O2", f"-DCHANGE={change}", "-c",
                source, "-o", self.folder / "f.obj")
            self.assertEqual(findings(self.report(self.folder / "f.obj")), expected)

    def test_a_leaf_on_windows_that_declares_the_wrong_register(self):
        for declared, expected in ("%rbx", []), ("%rsi", ["unwind-info rbx"]):
            source = self.write("f.s",
                                f".globl f; .seh_proc f; f: push %rbx; .seh_pushreg {declared};"
                                ".seh_endprologue; mov (%rcx), %ebx; pop %rbx; ret;"
                                ".seh_endproc\n")
            run("clang-19", "--target=x86_64-windows-msvc", "-c", source, "-o", self.folder / "f.o")
            self.assertEqual(findings(self.report(self.folder / "f.o")), expected)

    def test_code_after_a_catch_block_on_windows_is_listed(self):
        source = self.write("f.cpp", "int g(); void h(); int f() { try { return g(); }"
                                     "catch (int) {} h(); return 1; }")
        run("clang-19", "--target=x86_64-windows-msvc", "-O2", "-c", source, "-o",
            self.folder / "f.obj")
        self.assertEqual(findings(self.report(self.folder / "f.obj")), ["unanalysed"])

    def test_ms_abi_in_a_file_for_linux(self):
        source = self.write("f.c", "void g(int *); __attribute__((ms_abi)) double"
                                   " f(double x, int n) { g(&n); return x * n; }")
        for compiler in "x86_64-linux-gnu-gcc", "clang-19":
            run(compiler, "-O2", "-g", "-c", source, "-o", self.folder / "f.o")
            self.assert_clean(self.folder / "f.o")

    def test_a_threaded_interpreter_with_its_table_in_a_register(self):
        dispatch = ("movzx eax, byte ptr [rdi]; inc rdi; and eax, 63;"
                    "movsxd rax, dword ptr [rsi+rax*4]; add rax, rsi; jmp rax;")
        handlers = "".join(f".L{n}: add edx, {n}; {dispatch}" for n in range(62))
        table = ",".join(f".L{n}-1b" for n in range(64))
        body = (f"lea rsi, [rip+1f]; {dispatch} {handlers} .L62: {{}}; {dispatch} .L63: ret;"
                f".section .rodata; 1: .long {table}")
        self.check_all([(body.format("nop"), []),
                        (body.format("mov ebx, 1"), ["preserved-register rbx"])], "sysv")

    def test_a_number_that_only_looks_like_a_function(self):
        path = self.function("call 1f; ret; 1: mov eax, 60; syscall; ret; 2: pop rax; ret;"
                             ".data; .quad 2b", name="_start")
        run("x86_64-linux-gnu-ld", "-s", path, "-o", self.folder / "fixed")
        self.assertEqual(findings(self.report(self.folder / "fixed")), ["unanalysed"] * 2)

    def test_a_system_v_function_in_a_windows_file(self):
        source = self.write("f.asm", "section .text\nglobal f\nf: mov rsi, [rdi]\nret\n")
        path = self.assemble("win64", source)
        self.assertEqual([each["severity"] for each in self.report(path)["findings"]], ["warning"])
        self.assertEqual(findings(self.report("-c", "x86_64-windows", path)),
                         ["preserved-register rsi", "undefined-read rdi"])
        source = self.write("f.asm", "section .text\nglobal f\nf: lea rdi, [rcx+r11]\nret\n")
        self.assertEqual(findings(self.report(self.assemble("win64", source))),
                         ["preserved-register rdi", "undefined-read r11"])

    def check_archive(self, caller, callee, expected, *options):
        path = self.folder / "lib.a"
        objects = self.function(caller), self.function(callee, name="g")
        run("ar", "rc", path, *objects)
        with self.subTest(caller=caller, callee=callee):
            self.assertEqual(findings(self.report(*options, path)), expected)
            self.assertEqual(findings(self.report(*options, *objects)), expected)

    def test_objects_are_linked(self):
        keeps_rsi = CALL.format("call g; mov eax, [rsi]")
        self.check_archive(keeps_rsi, "mov eax, edi; ret", [])
        self.check_archive(keeps_rsi, "mov esi, edi; ret", ["undefined-read rsi"])
        self.check_archive(keeps_rsi, ".weak g; ret", ["undefined-read rsi"])
        self.check_archive("call g; ret", ".hidden g; ret", [])
        self.check_archive("call g; ret", ".hidden g; movaps [rsp-24], xmm0; ret",
                           ["stack-alignment rsp"])
        self.check_archive("call g.rest; ret",
                           "nop; .globl g.rest; .type g.rest, @function; g.rest: ret",
                           ["unanalysed"])

    def test_callers_in_an_archive_may_save_vectors_for_their_callee(self):
        slots = [(f"xmm{n}", f"[rsp+{16 * n}]") for n in range(6, 16)]
        saves = "".join(f"movaps {slot}, {name};" for name, slot in slots)
        restores = "".join(f"movaps {name}, {slot};" for name, slot in slots)
        for body, expected in [(f"{saves} call g; {restores}", "unanalysed"),
                               ("call g;", "preserved-register xmm9")]:
            self.check_archive(f"sub rsp, 264; {body} add rsp, 264; ret", "pxor xmm9, xmm9; ret",
                               [expected], "-c", "x86_64-windows")

    def test_a_convention_of_the_users_own(self):
        own = self.write("own.abi", "extends x86_64-sysv\npinned constant table r11\n")
        self.check_all([("mov rax, [r11]; ret", []),
                        ("mov r11, rdi; ret", ["reserved-register r11"])], "sysv", "-c", own)


if __name__ == "__main__":
    unittest.main()
