#include "kernels/kernels.h"

const twi_kernels *twi_kernels_for(tw_isa isa) {
    switch (isa) {
#if defined(__x86_64__)
    case TW_ISA_AVX2: return &twi_avx2_kernels;
    case TW_ISA_AVX512: return &twi_avx512_kernels;
#elif defined(__aarch64__)
    case TW_ISA_NEON: return &twi_neon_kernels;
#endif
    default: return &twi_scalar_kernels;
    }
}
