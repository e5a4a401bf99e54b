#include "cli.h"
#include "tilewright/cache.h"

static int run(const cli_call *call) {
    if (call->operand_count == 0) {
        for (size_t i = 0; tw_recipe_name(i); i++) {
            cli_print_line("%s", tw_recipe_name(i));
        }
        return CLI_OK;
    }
    const char *text;
    tw_error error;
    if (tw_recipe_text(call->operands[0], &text, &error) != TW_OK) {
        return cli_fail(&error);
    }
    fputs(text, stdout);
    return CLI_OK;
}

const cli_command cli_recipe_command = {
    .name = "recipe",
    .summary = "List the built-in recipes, or print one",
    .operands = "[NAME]",
    .max_operands = 1,
    .description =
        "Lists the built-in recipes, or prints the one called NAME. To make your own, save one, "
        "change it, and give the file to convert --recipe.\n"
        "NAME may also be a part that a recipe includes, such as parts/decoder. The name "
        "schema/recipe gives a JSON Schema for editors.",
    .failure = "The exit status is 1 if there is no recipe of that name.",
    .examples = "tilewright recipe tt_transformers > my_recipe.json\n",
    .run = run,
};
