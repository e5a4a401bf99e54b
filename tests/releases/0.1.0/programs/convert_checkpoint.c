/* Converts a Hugging Face checkpoint to a bfloat8_b weight cache, on every core.
 * Usage: convert_checkpoint MODEL CACHE [RECIPE] */
#include <tilewright/tilewright.h>

#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 3 && argc != 4) {
        fputs("usage: convert_checkpoint MODEL CACHE [RECIPE]\n", stderr);
        return 2;
    }
    const tw_dtype dtype = TW_BFLOAT8_B;
    const tw_convert_options options = {.size = sizeof options, .recipe = argv[3], .dtype = &dtype};

    tw_error error;
    tw_context *context = NULL;
    tw_cache_report *report = NULL;
    tw_status status = tw_context_create(NULL, &context, &error);
    if (status == TW_OK) {
        status = tw_cache_convert(context, argv[1], argv[2], &options, NULL, &report, &error);
    }
    if (status == TW_OK) {
        fputs(tw_cache_report_text(report), stdout);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    tw_cache_report_free(report);
    tw_context_free(context);
    return status != TW_OK;
}
