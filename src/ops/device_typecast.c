/* Which casts a card has. Any operation that changes the dtype with device rounding asks. */
#include "base/dtype.h"
#include "base/error.h"
#include "engine/engine.h"
#include "tilewright/ops.h"

tw_status tw_check_device_typecast(tw_architecture architecture, tw_dtype from, tw_dtype to,
                                   tw_error *error) {
    if ((unsigned)architecture > TW_ARCHITECTURE_GRAYSKULL) {
        return twi_invalid(error, "%d is not an architecture", (int)architecture);
    }
    if (!twi_is_dtype(from) || !twi_is_dtype(to)) {
        return twi_invalid(error, "%d is not a dtype", (int)(twi_is_dtype(from) ? to : from));
    }
    if (architecture == TW_ARCHITECTURE_GRAYSKULL) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "Grayskull has no typecast, so it has no device rounding from %s to %s; "
                        "use host rounding, or Wormhole or Blackhole",
                        tw_dtype_name(from), tw_dtype_name(to));
    }
    return twi_check_rounding(TW_ROUNDING_DEVICE, from, to, error);
}
