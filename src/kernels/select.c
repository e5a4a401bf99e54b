#include "kernels/kernels.h"

const twi_kernels *twi_kernels_for(tw_isa isa) {
    (void)isa;
    return &twi_scalar_kernels;
}
