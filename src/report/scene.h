/* What a picture shows, whatever it is drawn with: the physical matrix cut into cells, which are
 * shards or else pages, and a map of the cores or banks. Its size does not depend on the tensor's.
 */
#ifndef TWI_REPORT_SCENE_H
#define TWI_REPORT_SCENE_H

#include "report/explain.h"

enum { TWI_MAX_SHOWN = 16, TWI_MAX_MAP_SIDE = 20 };

/* In a list of shown cells, the place of those that are left out. */
#define TWI_GAP UINT64_MAX

/* The rows, or the columns. */
typedef struct twi_scene_axis {
    const twi_padding *padding;
    uint64_t origin; /* The physical position at which the picture starts. */
    uint64_t extent, cell_size, cell_count;
    uint64_t mark; /* From the origin: the element asked for, or TWI_GAP. */
    uint32_t shown_count;
    uint64_t shown[TWI_MAX_SHOWN];
} twi_scene_axis;

typedef struct twi_scene {
    const twi_placement *placement;
    twi_scene_axis rows, columns;
    bool is_one_matrix; /* ND shards that span outer dims: only one matrix is shown. */
    /* The map. Its width is 0 if the grid is too large for one, or if there is no chip to show. */
    uint32_t map_width, map_height;
    /* For each place: 1 + its bank, or one of the two below. */
    int32_t map[TWI_MAX_MAP_SIDE][TWI_MAX_MAP_SIDE];
} twi_scene;

enum { TWI_PLACE_OUTSIDE = 0, TWI_PLACE_IDLE = -1 };

/* The tensor must not be empty. */
void twi_scene_begin(twi_scene *scene, const twi_subject *subject);
/* Chooses at most `most` cells, gaps included: the first ones, the marked one and the last. */
void twi_scene_show(twi_scene_axis *axis, uint32_t most);

/* How many of the positions from `begin` up to `end`, counted from the origin, hold values. */
uint64_t twi_scene_values(const twi_scene_axis *axis, uint64_t begin, uint64_t end);

typedef struct twi_scene_cell {
    uint64_t bank;
    tw_core place;   /* On the map. */
    twi_label label; /* "3,4" for a core, and "7" for a bank. */
} twi_scene_cell;

twi_scene_cell twi_scene_cell_at(const twi_scene *scene, uint64_t row, uint64_t column);
/* What the map says of a bank: its first shard, with "+" if it has more; or else its number. */
twi_label twi_scene_bank_label(const twi_scene *scene, uint64_t bank);

/* What the two parts show, as "Shards of 32x64, with their cores (x,y)". */
void twi_scene_put_caption(tw_text *text, const twi_scene *scene);
const char *twi_scene_map_caption(const twi_scene *scene);

#endif
