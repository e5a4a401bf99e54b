#include "ops/specs_only/broadcast.h"
#include "base/error.h"
#include "ops/sharding/sketch.h"

tw_status twi_broadcast(tw_shape *shape, const tw_shape *other, uint32_t skipped, tw_error *error) {
    tw_shape grown = twi_shape_with_rank(shape, other->rank);
    for (uint32_t i = skipped + 1; i <= grown.rank; i++) {
        uint64_t *size = &grown.dims[grown.rank - i];
        const uint64_t others = twi_dim_from_end(other, i);
        if (*size != others && *size != 1 && others != 1) {
            return twi_invalid(error, "the %sdims of %s and %s must be equal, or 1 in either",
                               skipped ? "leading " : "", twi_shape_label(shape).text,
                               twi_shape_label(other).text);
        }
        *size = *size == 1 ? others : *size;
    }
    *shape = grown;
    return TW_OK;
}
