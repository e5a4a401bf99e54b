/* The end of a conversion's summary: what to export before starting the model. */
#include "cache/convert/convert.h"

#include "cache/model_name.h"
#include "cache/report.h"

#include <string.h>

/* As one word of a POSIX shell. */
static void put_quoted(tw_text *text, const char *value) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-./,:@";
    const char *quote = value[strspn(value, plain)] ? "'" : "";
    twi_text_put(text, quote);
    while (*value) {
        const size_t length = strcspn(value, "'");
        twi_text_put_terminal(text, value, length);
        twi_text_put(text, value[length] ? "'\\''" : "");
        value += length + (value[length] != '\0');
    }
    twi_text_put(text, quote);
}

static void put_variable(tw_cache_report *report, bool in_text, const char *name,
                         const char *value) {
    twi_json_string(&report->json, name, value);
    if (in_text) {
        twi_text_printf(&report->text, "  export %s=", name);
        put_quoted(&report->text, value);
        twi_text_put(&report->text, "\n");
    }
}

void twi_report_environment(tw_cache_report *report, const twi_convert_run *run) {
    json_t *environment = run->plan->advice.environment;
    const bool in_text =
        run->share == 0 && (run->root || (run->options.mesh_device && environment));
    twi_text_put(&report->text, in_text ? "Start the model with:\n" : "");
    twi_json_begin_object(&report->json, "environment");
    const char *name;
    const json_t *value;
    json_object_foreach(environment, name, value) {
        if (!run->root || strcmp(name, "TT_CACHE_PATH") != 0) {
            put_variable(report, in_text, name, json_string_value(value));
        }
    }
    if (run->root) {
        char path[TWI_PATH_BYTES];
        twi_whole_path(run->root, path);
        put_variable(report, in_text, "TT_CACHE_PATH", path);
    }
    twi_json_end_object(&report->json);
}
