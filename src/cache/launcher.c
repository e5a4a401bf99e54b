/* A process's rank, from the environment that mpirun or srun gave it. */
#include "base/error.h"
#include "base/slice.h"
#include "tilewright/cache.h"

#include <stdlib.h>

static bool read_count(const char *text, uint32_t *count) {
    uint64_t number = 0;
    const bool is_count = twi_scan_decimal(&text, NULL, &number) && !*text && number <= UINT32_MAX;
    *count = (uint32_t)number;
    return is_count;
}

/* sbatch and salloc give their one process rank 0 and the whole job's number of tasks, though they
 * start no others. Only srun's steps have ordinary numbers. */
static bool is_in_slurm_step(void) {
    static const uint32_t first_special_step = 0xFFFFFFF0;
    const char *step = getenv("SLURM_STEP_ID") ? getenv("SLURM_STEP_ID") : getenv("SLURM_STEPID");
    uint32_t number;
    return step ? read_count(step, &number) && number < first_special_step
                : getenv("SLURM_STEP_NUM_TASKS") != NULL;
}

tw_status tw_cache_part_from_launcher(uint32_t *part, uint32_t *part_count, tw_error *error) {
    /* MPI's come first, since mpirun inside a Slurm job inherits Slurm's. */
    static const char *const variables[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMI_RANK", "PMI_SIZE"},
                                               {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
                                               {"SLURM_PROCID", "SLURM_NTASKS"}};
    for (size_t i = 0; i < TWI_COUNT(variables); i++) {
        const char *rank = getenv(variables[i][0]);
        const char *size = getenv(variables[i][1]);
        if (!rank || !size) {
            continue;
        }
        uint32_t index, count;
        if (!read_count(rank, &index) || !read_count(size, &count) || index >= count) {
            return twi_invalid(error, "%s=%s and %s=%s are not a rank and a number of ranks",
                               variables[i][0], rank, variables[i][1], size);
        }
        const bool is_alone =
            twi_starts_with(variables[i][0], "SLURM") && index == 0 && !is_in_slurm_step();
        *part = index;
        *part_count = is_alone ? 1 : count;
        return TW_OK;
    }
    return twi_fail(error, TW_ERROR_NOT_FOUND,
                    "this process was not started by mpirun or srun: none of OMPI_COMM_WORLD_RANK, "
                    "PMI_RANK and SLURM_PROCID is set with its number of ranks");
}
