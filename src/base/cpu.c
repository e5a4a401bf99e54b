#define _GNU_SOURCE /* sched_getaffinity */
#include "base/cpu.h"

#include "base/arith.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PATH_BYTES = 4096 };

bool twi_cpu_has(tw_isa isa) {
    switch (isa) {
    case TW_ISA_SCALAR: return true;
#if defined(__x86_64__)
    /* Every CPU with AVX2 also has F16C, which not every compiler can ask about. */
    case TW_ISA_AVX2: return __builtin_cpu_supports("avx2");
    case TW_ISA_AVX512:
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#elif defined(__aarch64__)
    case TW_ISA_NEON: return true;
#endif
    default: return false;
    }
}

/* The first two numbers of a file. Those that are missing, or words such as "max", give 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char path[PATH_BYTES + 32];
    char line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file)) {
            line[0] = '\0';
        }
        fclose(file);
    }
    char *rest;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static uint64_t folder_quota(const char *folder) {
    long long limit[2];
    read_numbers(folder, "cpu.max", limit);
    if (limit[0] <= 0) { /* Version 1 has a file for each number. */
        long long period[2];
        read_numbers(folder, "cpu.cfs_quota_us", limit);
        read_numbers(folder, "cpu.cfs_period_us", period);
        limit[1] = period[0];
    }
    return limit[0] > 0 && limit[1] > 0 ? twi_div_up((uint64_t)limit[0], (uint64_t)limit[1])
                                        : UINT32_MAX;
}

static uint64_t smallest_quota_above(const char *mount, const char *controller, const char *group) {
    char folder[PATH_BYTES];
    snprintf(folder, sizeof folder, "%s%s%s", mount, controller, group);
    const size_t root_length = strlen(mount) + strlen(controller);
    uint64_t cpus = folder_quota(folder);
    for (char *slash; (slash = strrchr(folder, '/')) && (size_t)(slash - folder) >= root_length;) {
        *slash = '\0';
        cpus = twi_min(cpus, folder_quota(folder));
    }
    return cpus;
}

uint32_t twi_cgroup_cpus(const char *membership, const char *mount) {
    uint64_t cpus = UINT32_MAX;
    FILE *file = fopen(membership, "re");
    if (!file) {
        return UINT32_MAX;
    }
    /* Lines read "0::/group" in version 2, and "4:cpu,cpuacct:/group" in version 1. */
    for (char line[PATH_BYTES / 2]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        const char *group = strchr(line, '/');
        if (group && strncmp(line, "0::", 3) == 0) {
            cpus = twi_min(cpus, smallest_quota_above(mount, "", group));
        } else if (group && (strstr(line, "cpu,") || strstr(line, "cpu:"))) {
            cpus = twi_min(cpus, smallest_quota_above(mount, "/cpu", group));
        }
    }
    fclose(file);
    return (uint32_t)cpus;
}

static long allowed_cpus(void) {
#if defined(__linux__)
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) == 0) {
        return CPU_COUNT(&set);
    }
#endif
    return sysconf(_SC_NPROCESSORS_ONLN);
}

uint32_t twi_usable_cpus(void) {
    const long cpus = allowed_cpus();
    return (uint32_t)twi_min(cpus > 0 ? (uint64_t)cpus : 1,
                             twi_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup"));
}

static bool is_untouched(uint8_t *page) {
#if defined(__linux__)
    unsigned char state = 0;
    return mincore(page, 1, &state) == 0 && !(state & 1);
#else
    (void)page;
    return false;
#endif
}

bool twi_has_fresh_small_pages(uint8_t *buffer, uint64_t bytes) {
    const uint64_t huge_page = 2 << 20;
    if (bytes < 4 * huge_page) {
        return false;
    }
    uint8_t *probe = buffer + bytes / 2 - (uintptr_t)(buffer + bytes / 2) % huge_page;
    if (!is_untouched(probe)) {
        return false;
    }
    *(volatile uint8_t *)probe = 0;
    return is_untouched(probe + huge_page / 2);
}
