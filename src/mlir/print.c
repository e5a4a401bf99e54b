#include "mlir/print.h"

static void print_leading_dims(tw_text *text, const char *type, const tw_shape *shape) {
    twi_text_printf(text, "%s<%s%s", type, twi_dims_label(shape).text, shape->rank ? "x" : "");
}

static void print_word(tw_text *text, const char *word) {
    twi_text_printf(text, ", <%s>", word);
}

static void print_cores(tw_text *text, twi_mlir_cores cores) {
    twi_text_put(text, cores.count ? "<[" : "<");
    for (size_t i = 0; i < cores.count; i++) {
        const tw_core_range range = cores.ranges[i];
        twi_text_printf(text,
                        "%s#ttnn.core_range<(%" PRIu32 ",%" PRIu32 "), (%" PRIu32 ",%" PRIu32 ")>",
                        i ? ", " : "", range.x0, range.y0, range.x1, range.y1);
    }
    twi_text_put(text, cores.count ? "]>" : ">");
}

static void print_grid(tw_text *text, const twi_mlir_parts *parts) {
    twi_text_printf(text, "<%s", twi_dims_label(&parts->grid).text);
    if (parts->grid_map.nodes) {
        twi_text_put(text, parts->inverse_grid_map.nodes ? ", virt_to_physical_map = " : ", ");
        twi_affine_print(text, &parts->grid_map);
    }
    if (parts->inverse_grid_map.nodes) {
        twi_text_put(text, ", physical_to_virt_map = ");
        twi_affine_print(text, &parts->inverse_grid_map);
    }
    twi_text_put(text, ">, ");
}

static void print_buffer(tw_text *text, const twi_mlir_parts *parts) {
    twi_text_printf(text, "#ttnn.buffer_type<%s>", twi_buffer_words[parts->buffer]);
}

static void print_memref(tw_text *text, const twi_mlir_parts *parts, uint32_t date) {
    print_leading_dims(text, "memref", &parts->shard);
    twi_element_print(text, &parts->element, date);
    twi_text_put(text, ", ");
    print_buffer(text, parts);
    twi_text_put(text, ">");
}

static void print_layout(tw_text *text, const twi_mlir_parts *parts, uint32_t date) {
    twi_affine_print(text, &parts->map);
    twi_text_put(text, ", ");
    print_grid(text, parts);
    if (parts->mesh) {
        twi_text_printf(text, "mesh = <\"%s\"%s%s>, ", parts->mesh, parts->mesh_axes ? ", " : "",
                        parts->mesh_axes ? parts->mesh_axes : "");
    }
    print_memref(text, parts, date);
    if (parts->memory != TWI_MLIR_NO_MEMORY_LAYOUT) {
        twi_text_printf(text, date < TWI_SINCE_G2 ? ", %s" : ", <%s>",
                        twi_mlir_memory_words[parts->memory]);
    }
    if (parts->cores.ranges) {
        twi_text_put(text, ", core_ranges = ");
        print_cores(text, parts->cores);
    }
    if (parts->exact_grid) {
        twi_text_put(text, ", exactGrid = true");
    }
    if (parts->ignore_physical_layout) {
        twi_text_put(text, date < TWI_SINCE_G4 ? ", true" : ", ignorePhysicalLayout = true");
    }
}

static void print_nd_layout(tw_text *text, const twi_mlir_parts *parts, uint32_t date) {
    print_grid(text, parts);
    print_memref(text, parts, date);
    print_word(text, twi_mlir_memory_words[parts->memory]);
    print_word(text, twi_orientation_words[parts->nd_shard_spec.orientation]);
    print_word(text, twi_mlir_strategy_words[parts->nd_shard_spec.strategy]);
}

static void print_cores_and_shape(tw_text *text, const twi_mlir_shard_spec *spec) {
    print_cores(text, spec->cores);
    print_word(text, twi_dims_label(&spec->shape).text);
    print_word(text, twi_orientation_words[spec->orientation]);
}

static void print_shard_spec(tw_text *text, const twi_mlir_parts *parts, uint32_t date) {
    const twi_mlir_shard_spec *spec = &parts->shard_spec;
    if (!spec->cores.ranges) {
        twi_text_printf(text, "<%s>", twi_dims_label(&parts->shard).text);
        return;
    }
    print_cores_and_shape(text, spec);
    if (date < TWI_SINCE_NO_SHARD_MODE) {
        print_word(text, twi_shard_mode_words[spec->mode]);
    }
    if (spec->physical_shape.height || spec->physical_shape.width) {
        twi_text_printf(text, ", <%" PRIu64 "x%" PRIu64 ">", spec->physical_shape.height,
                        spec->physical_shape.width);
    }
}

static void print_nd_shard_spec(tw_text *text, const twi_mlir_parts *parts) {
    print_cores_and_shape(text, &parts->nd_shard_spec);
    print_word(text, twi_mlir_strategy_words[parts->nd_shard_spec.strategy]);
}

static void print_memory_config(tw_text *text, const twi_mlir_parts *parts, uint32_t date) {
    if (date < TWI_SINCE_G2) {
        twi_text_printf(text, "<%s>, ", twi_mlir_memory_words[parts->memory]);
    }
    print_buffer(text, parts);
    if (parts->shard.rank > 0) {
        twi_text_printf(text, ", <<%s>>", twi_dims_label(&parts->shard).text);
    }
    if (date >= TWI_SINCE_G2 && parts->memory != TWI_MLIR_NO_MEMORY_LAYOUT) {
        print_word(text, twi_mlir_memory_words[parts->memory]);
    }
    if (parts->shard_spec.cores.ranges) {
        twi_text_put(text, ", #ttnn.shard_spec<");
        print_shard_spec(text, parts, date);
        twi_text_put(text, ">");
    }
    if (parts->nd_shard_spec.cores.ranges) {
        twi_text_put(text,
                     date < TWI_SINCE_ND_KEYWORD ? ", #ttnn.nd_shard_spec<" : ", ndShardSpec = <");
        print_nd_shard_spec(text, parts);
        twi_text_put(text, ">");
    }
}

void twi_mlir_print(tw_text *text, const twi_mlir_parts *parts, uint32_t date) {
    if (parts->has_shape) {
        print_leading_dims(text, "tensor", &parts->shape);
        if (parts->other_tensor_element) {
            twi_text_put(text, parts->other_tensor_element);
        } else {
            twi_element_print(text, &parts->tensor_element, date);
        }
        twi_text_put(text, ", ");
    }
    twi_text_printf(text, "#ttnn.%s<", twi_mlir_attribute_names[parts->attribute]);
    switch (parts->attribute) {
    case TW_MLIR_LAYOUT: print_layout(text, parts, date); break;
    case TW_MLIR_ND_LAYOUT: print_nd_layout(text, parts, date); break;
    case TW_MLIR_MEMORY_CONFIG: print_memory_config(text, parts, date); break;
    case TW_MLIR_SHARD_SPEC: print_shard_spec(text, parts, date); break;
    case TW_MLIR_ND_SHARD_SPEC: print_nd_shard_spec(text, parts); break;
    }
    twi_text_put(text, parts->has_shape ? ">>" : ">");
}
