#include "cache/plan/mesh_device.h"

#include "base/arith.h"
#include "base/warnings.h"
#include "spec/chip.h"
#include "spec/mesh.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *name, *chip;
    uint8_t rows, columns;
} systems[] = {
    {"N150", "N150", 1, 1},       {"N300", "N300", 1, 2},   {"N150x4", "N150", 1, 4},
    {"T3K", "N300", 1, 8},        {"TG", "Galaxy", 8, 4},   {"P100", "P100", 1, 1},
    {"P150", "P150", 1, 1},       {"P150x2", "P150", 1, 2}, {"P150x4", "P150", 1, 4},
    {"P150x8", "P150", 1, 8},     {"P300", "P300", 1, 2},   {"P300x2", "P300", 1, 4},
    {"BHGLX", "BH-Galaxy", 8, 4},
};

static tw_status read_system(const char *name, twi_hardware *hardware, tw_error *error) {
    for (size_t i = 0; i < TWI_COUNT(systems); i++) {
        if (strcasecmp(name, systems[i].name) == 0) {
            *hardware = (twi_hardware){systems[i].name,
                                       {.size = sizeof hardware->chip},
                                       systems[i].rows,
                                       systems[i].columns};
            return tw_chip_from_name(systems[i].chip, &hardware->chip, error);
        }
    }
    twi_error_set(error, TW_ERROR_INVALID, "no mesh device is named \"%.100s\"", name);
    for (size_t i = 0; i < TWI_COUNT(systems); i++) {
        twi_error_append(error, "%s%s", i ? ", " : "; there are: ", systems[i].name);
    }
    return TW_ERROR_INVALID;
}

tw_status twi_read_hardware(const tw_convert_options *options, twi_hardware *hardware,
                            tw_error *error) {
    const tw_size2d mesh = options->mesh;
    if (options->mesh_device && (options->chip || mesh.height || mesh.width)) {
        return twi_invalid(error, "a mesh device gives the chip and the mesh, so give neither");
    }
    if (options->mesh_device) {
        return read_system(options->mesh_device, hardware, error);
    }
    if (!mesh.height != !mesh.width || twi_mul(mesh.height, mesh.width) > TWI_MAX_MESH_DEVICES) {
        return twi_invalid(error, "the mesh %" PRIu64 "x%" PRIu64 " must hold from 1 to %d devices",
                           mesh.height, mesh.width, TWI_MAX_MESH_DEVICES);
    }
    *hardware = (twi_hardware){.rows = twi_max(mesh.height, 1), .columns = twi_max(mesh.width, 1)};
    return twi_read_chip(&hardware->chip, options->chip, error);
}

const char *twi_lone_chip(const tw_convert_options *options) {
    tw_chip chip;
    if (options->mesh.width || twi_read_chip(&chip, options->chip, NULL) != TW_OK) {
        return NULL;
    }
    /* Each chip's smallest system comes first. */
    for (size_t i = 0; i < TWI_COUNT(systems); i++) {
        if (strcmp(chip.name, systems[i].chip) == 0) {
            return systems[i].columns > 1 ? systems[i].chip : NULL;
        }
    }
    return NULL;
}

void twi_warn_of_lone_chip(const char *chip, tw_text *warnings) {
    tw_error choices = {0};
    for (size_t i = 0; i < TWI_COUNT(systems); i++) {
        if (strcmp(chip, systems[i].chip) == 0) {
            twi_error_append(&choices, "%s--mesh-device %s (--mesh %dx%d)",
                             *choices.message ? " or " : "", systems[i].name, systems[i].rows,
                             systems[i].columns);
        }
    }
    twi_warn(warnings, "--chip with no --mesh means one chip. For a whole system, give %.200s",
             choices.message);
}
