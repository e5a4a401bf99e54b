/* Finding a model by its Hub id and choosing among its files, with each allocation failing. */
#include "base/error.h"
#include "support/scratch.h"
#include "support/testing.h"
#include "tilewright/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define MODEL "models--org--tiny"
#define SNAPSHOT MODEL "/snapshots/abc"

static const char weights[] =
    "\x35\0\0\0\0\0\0\0{\"x\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]}}!";
static const char stale_index[] = "{\"weight_map\": {\"x\": \"gone.safetensors\"}}";

/* In an order in which they can be made. A folder has no content. */
static const struct {
    const char *name, *content;
    size_t bytes;
} entries[] = {
    {MODEL, NULL, 0},
    {MODEL "/refs", NULL, 0},
    {MODEL "/blobs", NULL, 0},
    {MODEL "/snapshots", NULL, 0},
    {SNAPSHOT, NULL, 0},
    {MODEL "/refs/main", "abc", 3},
    {SNAPSHOT "/config.json", "{}", 2},
    {SNAPSHOT "/model.safetensors", weights, sizeof weights - 1},
    {SNAPSHOT "/consolidated.safetensors", weights, sizeof weights - 1},
    {SNAPSHOT "/consolidated.safetensors.part", "", 0},
    {SNAPSHOT "/model.safetensors.index.json", stale_index, sizeof stale_index - 1},
};

enum { ENTRY_COUNT = sizeof entries / sizeof entries[0] };

static tw_status open_model(tw_context *context, void *source, tw_error *error) {
    tw_checkpoint *checkpoint;
    TWI_TRY(tw_checkpoint_open(context, source, &checkpoint, error));
    assert_string_equal(tw_checkpoint_name(checkpoint, 0), "x");
    assert_null(tw_checkpoint_name(checkpoint, 1));
    tw_checkpoint_free(checkpoint);
    return TW_OK;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    for (size_t i = 0; i < ENTRY_COUNT; i++) {
        if (entries[i].content) {
            scratch_write(entries[i].name, entries[i].content, entries[i].bytes);
        } else {
            assert_int_equal(mkdir(scratch_path(entries[i].name).text, 0777), 0);
        }
    }
    assert_int_equal(setenv("HF_HUB_CACHE", scratch_path("").text, 1), 0);
    fail_each_allocation(open_model, "org/tiny");
    scratch_name folder = scratch_path(MODEL);
    fail_each_allocation(open_model, folder.text);
    for (size_t i = ENTRY_COUNT; i-- > 0;) {
        assert_int_equal(remove(scratch_path(entries[i].name).text), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
