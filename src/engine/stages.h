/* The stages of a task, under the names of their files. worker.h says how they share buffers. */
#ifndef TWI_ENGINE_STAGES_H
#define TWI_ENGINE_STAGES_H

#include "engine/worker.h"

/* task.c: fills the task's output. */
void twi_run_task(twi_worker *worker);

/* read_boxes.c: fills the staging buffer with what the task needs of computed sources, of packed
 * ones that are unpacked first, and of plain ones that come through callbacks. */
tw_status twi_read_boxes(twi_worker *worker);

/* decode.c: lays the values of a quantised source's runs end to end. It needs the default
 * floating-point environment. */
tw_status twi_decode_runs(twi_worker *worker, const twi_loader *loader, const twi_runs *runs,
                          uint8_t *out);

/* arithmetic.c: the same for a source with arithmetic, quantised or not. */
tw_status twi_compute_runs(twi_worker *worker, const twi_loader *loader, const twi_runs *runs,
                           uint8_t *out);

/* lookahead.c: aims the prefetcher at a block. */
void twi_look_ahead(twi_worker *worker, const twi_box_input *box, twi_rect block);

/* load.c */
/* Points the row table at the source, if the box has all the rectangle's values as needed. */
bool twi_point_at_rows(twi_worker *worker, const twi_box_input *box, twi_rect rect,
                       twi_row_table *row_table);
/* The same for a source that runs down the columns: the address at the top of each. */
bool twi_point_at_columns(const twi_worker *worker, const twi_box_input *box, twi_rect rect,
                          uintptr_t *columns);
/* Whether the top of `rect`, in whole pages, is one physical rectangle of a packed box. */
bool twi_find_in_tensor(const twi_worker *worker, const twi_box_input *box, twi_rect rect,
                        twi_rect *from);
/* Loads the box's part of a step into the panel, whose rows lie end to end. */
void twi_load(twi_worker *worker, const twi_box_input *box, twi_rect step);

/* read_tensor.c */
/* Reads a physical rectangle in the loader's dtype. */
void twi_read_physical(twi_worker *worker, const twi_box_input *box, twi_rect rect, uint8_t *out,
                       size_t pitch);
/* Lays the logical elements of some runs end to end, for a loader that unpacks first. */
tw_status twi_unpack_runs(twi_worker *worker, const twi_loader *loader, const twi_runs *runs,
                          uint8_t *out);
/* Streams a physical rectangle to the output's rows, if it is whole groups of plain tiles. */
bool twi_stream_untiled(twi_worker *worker, const twi_box_input *box, twi_rect from, twi_rect to);
/* Reads `length` consecutive logical elements from each offset of a span. */
void twi_read_lines(twi_worker *worker, const twi_box_input *box, twi_span starts, uint64_t length,
                    uint8_t *out, size_t pitch);

/* store.c */
/* Writes finished bytes, of the row of tiles that holds `row`. */
void twi_emit(twi_worker *worker, uint64_t row, uint8_t *out, const uint8_t *bytes, size_t count);
void twi_store(twi_worker *worker, const twi_row_table *row_table, twi_rect rect);
void twi_finish_stores(twi_worker *worker);

/* direct.c: whole 32x32 tiles, in one kernel. After a false, the rectangle is still to be done. */
/* Stores the strip of `rect` that begins at row `top`. */
bool twi_tilize_rows(twi_worker *worker, const uintptr_t *rows, uint64_t top, twi_rect rect);
/* `columns` has the address at the top of each, as twi_point_at_columns gives them. */
bool twi_tilize_columns(twi_worker *worker, const uintptr_t *columns, twi_rect rect);
/* Both read a physical rectangle of a packed box. The second gives the loader's dtype. */
bool twi_untilize_to_output(twi_worker *worker, const twi_box_input *box, twi_rect from,
                            twi_rect to);
bool twi_untilize(twi_worker *worker, const twi_box_input *box, twi_rect rect, uint8_t *out,
                  size_t pitch);

/* verbatim.c: bytes that come through unchanged. */
/* Copies a physical rectangle of the box to `step`, if both are whole tiles of one kind. */
bool twi_copy_tiles(twi_worker *worker, const twi_box_input *box, twi_rect from, twi_rect step);
/* After a step of block floats is stored from the panel: puts back the box's own bytes for each
 * group whose values are exactly those of one of its groups. */
void twi_keep_source_groups(twi_worker *worker, const twi_box_input *box, twi_rect step);
/* The same for the groups that the destination had: `before` is a copy of the step's tiles. */
void twi_keep_old_groups(twi_worker *worker, const uint8_t *before, twi_rect step);

#endif
