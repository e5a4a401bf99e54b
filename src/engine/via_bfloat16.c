/* When the current TT-NN rounds twice on the way to a block float. */
#include "base/dtype.h"
#include "spec/spec.h"
#include "tilewright/pack.h"

/* TT-NN reads a source in place if it has the source's dtype and the tensor is interleaved.
 * Otherwise it has PyTorch convert the source first, and asks for bfloat16. */
bool tw_ttnn_via_bfloat16(tw_dtype source, const tw_spec *spec) {
    if (!twi_is_dtype(source) || !twi_is_block_float(spec->layout.dtype)) {
        return false;
    }
    const bool fits_bfloat16 = source == TW_BFLOAT16 || tw_dtype_bytes(source) <= 1;
    const bool is_read_in_place =
        twi_dtypes[source].ttnn_name && spec->memory.layout == TW_INTERLEAVED;
    return !fits_bfloat16 && !is_read_in_place;
}
