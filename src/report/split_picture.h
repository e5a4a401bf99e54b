/* Pictures of a work split. */
#ifndef TWI_REPORT_SPLIT_PICTURE_H
#define TWI_REPORT_SPLIT_PICTURE_H

#include "base/text.h"
#include "spec/split.h"

/* Both draw the split of every method, side by side. */
void twi_draw_splits_as_text(tw_text *text, const twi_split *splits);
void twi_draw_splits_as_svg(tw_text *text, const twi_split *splits);

#endif
