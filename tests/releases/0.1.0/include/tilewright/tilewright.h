/* All of Tilewright. common.h gives the conventions, and docs/c-api.md a tour. */
#ifndef TILEWRIGHT_TILEWRIGHT_H
#define TILEWRIGHT_TILEWRIGHT_H

#include "tilewright/cache.h"
#include "tilewright/chip.h"
#include "tilewright/common.h"
#include "tilewright/context.h"
#include "tilewright/dtype.h"
#include "tilewright/explain.h"
#include "tilewright/files.h"
#include "tilewright/mlir.h"
#include "tilewright/ops.h"
#include "tilewright/pack.h"
#include "tilewright/placement.h"
#include "tilewright/spec.h"
#include "tilewright/spec_json.h"
#include "tilewright/split.h"

#endif
