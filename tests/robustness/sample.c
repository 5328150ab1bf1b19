// A library for the jobs to lift and to check.
int larger(int a, int b);
double scaled(const double *numbers, long index, double factor);
int pick(int kind, int x);

int larger(int a, int b) {
    return a > b ? a : b;
}

double scaled(const double *numbers, long index, double factor) {
    return numbers[index] * factor;
}

int pick(int kind, int x) {
    switch (kind) {
    case 0: return larger(x, 3) + 1;
    case 1: return x * 7;
    case 2: return x - 9;
    case 3: return x << 2;
    case 4: return x / 5;
    default: return 0;
    }
}

// It overwrites a preserved register.
__asm__(".text\n.globl faulty\n.type faulty, %function\nfaulty:\n"
#ifdef __x86_64__
        "mov %rdi, %rbx\n"
#else
        "mov x19, x0\n"
#endif
        "ret\n.size faulty, . - faulty");
