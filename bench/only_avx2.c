/* Hides all that is wider than AVX2 from libraries that have no setting for it.
 *
 * Linux can make the CPUID instruction fault. The handler then answers in its place, as a CPU
 * without AVX-512, VNNI or AMX would. Libraries ask when they start, so their work is not slowed.
 */
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    FEATURE_LEAF = 7
};

static const unsigned char CPUID_OPCODE[] = {0x0f, 0xa2};

/* In the first subleaf. All that the second has in EAX and EDX is newer than AVX2. */
static const unsigned WIDER_IN_EBX = 0xdc230000; /* AVX-512 F, DQ, IFMA, PF, ER, CD, BW and VL */
static const unsigned WIDER_IN_ECX = 0x00005842; /* its VBMI, VBMI2, VNNI, BITALG and VPOPCNTDQ */
static const unsigned WIDER_IN_EDX = 0x03c0010c; /* its 4VNNIW, 4FMAPS, VP2INTERSECT, FP16; AMX */

static bool let_cpuid_run(bool may_run) {
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, (unsigned long)may_run) == 0;
}

static void answer_cpuid(greg_t *registers) {
    unsigned leaf = (unsigned)registers[REG_RAX], subleaf = (unsigned)registers[REG_RCX];
    unsigned eax, ebx, ecx, edx;
    let_cpuid_run(true);
    __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
    let_cpuid_run(false);

    if (leaf == FEATURE_LEAF && subleaf == 0) {
        ebx &= ~WIDER_IN_EBX;
        ecx &= ~WIDER_IN_ECX;
        edx &= ~WIDER_IN_EDX;
    } else if (leaf == FEATURE_LEAF && subleaf == 1) {
        eax = edx = 0;
    }

    registers[REG_RAX] = eax;
    registers[REG_RBX] = ebx;
    registers[REG_RCX] = ecx;
    registers[REG_RDX] = edx;
    registers[REG_RIP] += (greg_t)sizeof CPUID_OPCODE;
}

/* Any other fault happens again on return, and then ends the process. */
static void on_fault(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const void *instruction;
    memcpy(&instruction, &registers[REG_RIP], sizeof instruction);

    if (info->si_code == SI_KERNEL && memcmp(instruction, CPUID_OPCODE, sizeof CPUID_OPCODE) == 0)
        answer_cpuid(registers);
    else
        signal(number, SIG_DFL);
}

/* For this thread and those that it starts. False if the CPU or the system cannot do it. */
__attribute__((visibility("default"))) bool show_only_avx2(void);

bool show_only_avx2(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    return sigaction(SIGSEGV, &action, NULL) == 0 && let_cpuid_run(false);
}
