/* The file calls of the C API: round trips, cancellation, changing inputs and failed allocations.
 */
#include "base/error.h"
#include "io/folder.h"
#include "io/new_file.h"
#include "support/scratch.h"
#include "support/testing.h"
#include "tilewright/files.h"
#include "tilewright/spec_json.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char meshed_spec[] =
    "{\"shape\": [3], \"dtype\": \"uint8\", \"layout\": \"row_major\", \"pad_value\": NaN,"
    " \"memory\": {\"layout\": \"width\", \"shard_shape\": [1, 3], \"grid\": [[0, 0, 11, 0]]},"
    " \"mesh\": {\"shape\": [2, 2], \"dims\": [null, 0], \"devices\": [3, 2, 1, 0]}}";
static const char safetensors[] =
    "\x35\0\0\0\0\0\0\0{\"x\":{\"dtype\":\"U8\",\"shape\":[6],\"data_offsets\":[0,6]}}abcdef";
static const char index_json[] = "{\"weight_map\": {\"x\": \"x.safetensors\"}}";

typedef struct fixture {
    tw_spec *spec;
    tw_checkpoint *checkpoint;
    tw_tensorbin *tensorbin;
    scratch_name source, packed, output;
} fixture;

static int set_up(void **state) {
    static fixture files;
    files.source = scratch_write("x.safetensors", safetensors, sizeof safetensors - 1);
    files.packed = scratch_path("x.tensorbin");
    files.output = scratch_path("out.npy");
    assert_ok(
        tw_spec_from_json(NULL, meshed_spec, strlen(meshed_spec), NULL, &files.spec, NULL, &error));
    assert_ok(tw_checkpoint_open(NULL, files.source.text, &files.checkpoint, &error));
    assert_ok(tw_checkpoint_pack(NULL, files.checkpoint, NULL, files.spec, NULL, files.packed.text,
                                 NULL, &error));
    assert_ok(tw_tensorbin_open(NULL, files.packed.text, &files.tensorbin, &error));
    *state = &files;
    return 0;
}

static int tear_down(void **state) {
    fixture *files = *state;
    tw_tensorbin_free(files->tensorbin);
    tw_checkpoint_free(files->checkpoint);
    tw_spec_free(files->spec);
    scratch_clear();
    return 0;
}

static void assert_no_output(void) {
    assert_int_equal(scratch_clear(), 2);
}

static void assert_holds(const char *path, const tw_spec *spec, const char *expected) {
    tw_tensorbin *tensorbin;
    char packed[6];
    assert_ok(tw_tensorbin_open(NULL, path, &tensorbin, &error));
    assert_true(tw_spec_equal(tw_tensorbin_spec(tensorbin), spec));
    assert_ok(tw_tensorbin_read(tensorbin, packed, sizeof packed, &error));
    assert_memory_equal(packed, expected, sizeof packed);
    tw_tensorbin_free(tensorbin);
}

static void each_way_of_writing_reads_back(void **state) {
    const fixture *files = *state;
    const char *path = files->output.text;
    assert_holds(files->packed.text, files->spec, "abcdef");
    assert_ok(tw_tensorbin_write(NULL, files->spec, "uvwxyz", 6, path, NULL, &error));
    assert_holds(path, files->spec, "uvwxyz");
    const tw_array reversed = {sizeof reversed, TW_UINT8, SHAPE(6), (int64_t[]){-1}, 5};
    assert_ok(
        tw_tensorbin_pack(NULL, &reversed, "abcdef", 6, files->spec, NULL, path, NULL, &error));
    assert_holds(path, files->spec, "fedcba");
}

static void an_empty_tensor_needs_no_buffer(void **state) {
    const char *path = ((const fixture *)*state)->output.text;
    tw_spec *spec = make_spec(SHAPE(0, 5), (tw_tensor_layout){0});
    const tw_array array = {.size = sizeof array, .shape = SHAPE(0, 5)};
    tw_tensorbin *tensorbin;
    assert_ok(tw_tensorbin_write(NULL, spec, NULL, 0, path, NULL, &error));
    assert_ok(tw_tensorbin_pack(NULL, &array, NULL, 0, spec, NULL, path, NULL, &error));
    assert_ok(tw_tensorbin_open(NULL, path, &tensorbin, &error));
    assert_ok(tw_tensorbin_read(tensorbin, NULL, 0, &error));
    assert_true(tw_spec_equal(tw_tensorbin_spec(tensorbin), spec));
    tw_tensorbin_free(tensorbin);
    tw_spec_free(spec);
}

static void wrong_buffers_are_refused(void **state) {
    const fixture *files = *state;
    const char *path = files->output.text;
    char bytes[6] = {0};
    tw_array array = {.size = sizeof array, .dtype = TW_UINT8, .shape = SHAPE(6)};
    assert_refused(tw_tensorbin_read(files->tensorbin, bytes, 5, &error), "the buffer has 5");
    assert_refused(tw_tensorbin_write(NULL, files->spec, bytes, 5, path, NULL, &error),
                   "6 are needed");
    assert_refused(tw_tensorbin_pack(NULL, &array, bytes, 5, files->spec, NULL, path, NULL, &error),
                   "6 are needed");
    array.shape = SHAPE(3);
    assert_refused(tw_tensorbin_pack(NULL, &array, bytes, 6, files->spec, NULL, path, NULL, &error),
                   "whole shape is [6]");
    assert_no_output();
}

static bool stop_at_the_end(void *user, uint64_t done, uint64_t total) {
    (void)user;
    assert_int_equal(total, 6);
    return done < total;
}

static void cancelling_leaves_nothing(void **state) {
    const fixture *files = *state;
    const char *path = files->output.text;
    const tw_progress stop = {stop_at_the_end, NULL};
    assert_int_equal(tw_tensorbin_write(NULL, files->spec, "abcdef", 6, path, &stop, NULL),
                     TW_ERROR_CANCELLED);
    assert_refused(
        tw_checkpoint_pack(NULL, files->checkpoint, "x", files->spec, NULL, path, &stop, &error),
        "cancelled");
    assert_refused(tw_tensorbin_export(NULL, files->tensorbin, NULL, path, &stop, &error),
                   "out.npy was not written");
    assert_no_output();
}

static void an_input_that_changes_is_an_error(void **state) {
    const fixture *files = *state;
    const char *path = files->output.text;
    for (off_t length = 4096; length >= 0; length -= 4096) {
        const char *message = length ? "changed while it was being read" : "shrank";
        assert_int_equal(truncate(files->source.text, length), 0);
        assert_int_equal(truncate(files->packed.text, length), 0);
        assert_refused(
            tw_checkpoint_pack(NULL, files->checkpoint, "x", files->spec, NULL, path, NULL, &error),
            message);
        assert_refused(tw_tensorbin_export(NULL, files->tensorbin, NULL, path, NULL, &error),
                       message);
    }
    assert_no_output();
}

static void a_new_file_has_no_name_until_it_is_committed(void **state) {
    const char *path = ((const fixture *)*state)->output.text;
    twi_new_file first, second;
    assert_ok(twi_new_file_create(path, 1, &first, &error));
    assert_ok(twi_new_file_create(path, 2, &second, &error));
    assert_ok(twi_new_file_write(&first, 0, "1", 1, &error));
    assert_ok(twi_new_file_write(&second, 0, "22", 2, &error));
    assert_int_not_equal(access(path, F_OK), 0);
    assert_ok(twi_new_file_commit(&first, false, &error));
    assert_int_equal(twi_new_file_commit(&second, false, NULL), TW_ERROR_INVALID);
    struct stat kept;
    assert_int_equal(stat(path, &kept), 0);
    assert_int_equal(kept.st_size, 1);
    assert_int_equal(scratch_clear(), 3);
}

/* Replacing a file takes a temporary name, which is then ours to reuse. */
static bool leave_temporary(const char *existing, twi_new_file *file) {
    if (twi_new_file_create(existing, 0, file, NULL) != TW_OK ||
        twi_new_file_commit(file, true, NULL) != TW_OK) {
        return false;
    }
    scratch_write(twi_base_name(file->temporary), "", 0);
    return true;
}

static void only_temporaries_of_dead_processes_are_removed(void **state) {
    const char *existing = ((const fixture *)*state)->packed.text;
    twi_new_file file;
    const pid_t child = fork();
    if (child == 0) {
        _exit(!leave_temporary(existing, &file));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(leave_temporary(existing, &file));
    twi_remove_stale_temporaries(scratch_path("").text);
    assert_int_equal(access(file.temporary, F_OK), 0);
    assert_int_equal(scratch_clear(), 3);
}

static tw_status convert_spec(tw_context *context, void *user, tw_error *error) {
    (void)user;
    tw_spec *spec = NULL;
    tw_text *json = NULL;
    tw_status status =
        tw_spec_from_json(context, meshed_spec, strlen(meshed_spec), NULL, &spec, NULL, error);
    if (status == TW_OK) {
        status = tw_spec_to_json(context, spec, &json, error);
    }
    tw_text_free(json);
    tw_spec_free(spec);
    return status;
}

static tw_status write_each_way(tw_context *context, void *user, tw_error *error) {
    const fixture *files = user;
    const char *path = files->output.text;
    const tw_array array = {.size = sizeof array, .dtype = TW_UINT8, .shape = SHAPE(6)};
    TWI_TRY(tw_tensorbin_write(context, files->spec, "abcdef", 6, path, NULL, error));
    TWI_TRY(tw_tensorbin_pack(context, &array, "abcdef", 6, files->spec, NULL, path, NULL, error));
    TWI_TRY(
        tw_checkpoint_pack(context, files->checkpoint, "x", files->spec, NULL, path, NULL, error));
    TWI_TRY(tw_tensorbin_export(context, files->tensorbin, NULL, path, NULL, error));
    const tw_export_options piece = {.size = sizeof piece, .one_device = true};
    return tw_tensorbin_export(context, files->tensorbin, &piece,
                               scratch_path("piece.safetensors").text, NULL, error);
}

/* Inspecting opens a checkpoint or a .tensorbin file. */
static tw_status inspect(tw_context *context, void *user, tw_error *error) {
    for (int json = 0; json < 2; json++) {
        const tw_inspect_options options = {.size = sizeof options, .json = json};
        tw_text *report;
        TWI_TRY(tw_inspect(context, scratch_path(user).text, &options, &report, NULL, error));
        tw_text_free(report);
    }
    return TW_OK;
}

static void any_allocation_may_fail(void **state) {
    fail_each_allocation(convert_spec, NULL);
    fail_each_allocation(write_each_way, *state);
    fail_each_allocation(inspect, "x.tensorbin");
    fail_each_allocation(inspect, "out.npy");
    fail_each_allocation(inspect, "");
    assert_int_equal(unlink(scratch_path("x.tensorbin").text), 0);
    fail_each_allocation(inspect, "");
    scratch_write("model.safetensors.index.json", index_json, strlen(index_json));
    fail_each_allocation(inspect, "");
    assert_int_equal(scratch_clear(), 4);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_way_of_writing_reads_back),
        TEST(an_empty_tensor_needs_no_buffer),
        TEST(wrong_buffers_are_refused),
        TEST(cancelling_leaves_nothing),
        TEST(an_input_that_changes_is_an_error),
        TEST(a_new_file_has_no_name_until_it_is_committed),
        TEST(only_temporaries_of_dead_processes_are_removed),
        TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
