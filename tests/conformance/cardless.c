/* Lets TT-NN 0.59 pack block floats on a machine with no card.
 *
 * That release has no mock mode, and its packer asks MetalContext::instance().hal() for an
 * alignment, which opens the driver. Linked against libtt_metal.so and preloaded, this answers both
 * calls with a Hal that TT-NN's own constructor fills in for a Wormhole. */
#include <stdbool.h>

enum { ARCH_WORMHOLE_B0 = 2 };

typedef struct hal {
    _Alignas(64) unsigned char opaque[65536]; /* Larger than the C++ object. */
} hal;

/* The labels are the C++ names of Hal::Hal, MetalContext::instance and MetalContext::hal. */
void hal_construct(hal *self, int arch, bool flag) __asm__("_ZN2tt8tt_metal3HalC1ENS_4ARCHEb");
hal *context_instance(void) __asm__("_ZN2tt8tt_metal12MetalContext8instanceEv");
hal *context_hal(hal *context) __asm__("_ZNK2tt8tt_metal12MetalContext3halEv");

static hal wormhole;

__attribute__((constructor)) static void describe_wormhole(void) {
    hal_construct(&wormhole, ARCH_WORMHOLE_B0, false);
}

/* Nothing but its Hal is asked of the context, so the Hal can stand for both. */
hal *context_instance(void) {
    return &wormhole;
}

hal *context_hal(hal *context) {
    return context;
}
