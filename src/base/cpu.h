/* What the machine offers this process. */
#ifndef TWI_BASE_CPU_H
#define TWI_BASE_CPU_H

#include "tilewright/context.h"

bool twi_cpu_has(tw_isa isa);

/* The CPUs in the affinity mask, capped by the quotas of this cgroup and of those above it. */
uint32_t twi_usable_cpus(void);
/* The quota alone, in CPUs rounded up; UINT32_MAX if there is none. `membership` is a file like
 * /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup. */
uint32_t twi_cgroup_cpus(const char *membership, const char *mount);

/* Whether a buffer of some megabytes has yet to be touched, and will then arrive in small pages.
 * May overwrite a byte to find out. False where the system cannot tell. */
bool twi_has_fresh_small_pages(uint8_t *buffer, uint64_t bytes);

#endif
