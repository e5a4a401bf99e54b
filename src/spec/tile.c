#include "spec/tile.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/error.h"
#include "spec/spec.h"

enum { FACE_SIDE = 16, VALUES_PER_EXPONENT = 16, L1_ALIGNMENT = 16 };

tw_status twi_check_tile(tw_tile tile, tw_error *error) {
    const bool height_known = tile.height >= 1 && tile.height <= 32 && 32 % tile.height == 0;
    if (!height_known || (tile.width != 16 && tile.width != 32)) {
        return twi_invalid(error,
                           "there is no %" PRIu32 "x%" PRIu32 " tile: the height must be 1, 2, 4, "
                           "8, 16 or 32, and the width 16 or 32",
                           tile.height, tile.width);
    }
    if (tile.transposed && tile.height < 16) {
        return twi_invalid(error, "a transposed tile needs a height of 16 or 32, not %" PRIu32,
                           tile.height);
    }
    return TW_OK;
}

tw_status twi_check_faces(tw_tile tile, tw_size2d faces, tw_error *error) {
    if (faces.height != twi_min(tile.height, FACE_SIDE) || faces.width != FACE_SIDE) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the tile has custom faces of %" PRIu64 "x%" PRIu64 ", which are not read",
                        faces.height, faces.width);
    }
    return TW_OK;
}

uint64_t twi_tile_bytes(tw_tile tile, tw_dtype dtype) {
    const uint64_t elements = (uint64_t)tile.height * tile.width;
    const uint64_t exponents =
        twi_is_block_float(dtype) ? twi_round_up(elements / VALUES_PER_EXPONENT, L1_ALIGNMENT) : 0;
    return exponents + elements * twi_dtypes[dtype].bits / 8;
}
