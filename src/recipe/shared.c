/* Replacing each "like" in a recipe with the shared piece that it names. */
#include "recipe/recipe.h"

/* A manifest wraps a recipe in a few more levels, and must still be readable. */
enum { MOST_DEPTH = TWI_MAX_JSON_DEPTH - 8 };
enum { MOST_NESTED_PIECES = 32 };

typedef struct speller {
    json_t *shared;
    json_t *done; /* The pieces that have been spelled out. */
    int nesting;  /* Of the pieces that are waiting for others. */
    size_t room;  /* For the values and characters that pieces may still add. */
    tw_error *error;
} speller;

/* Pieces can be made of pieces, so a short recipe could otherwise grow without bound. */
static tw_status charge(speller *s, const json_t *json, int depth) {
    const size_t cost = 4 + json_string_length(json);
    if (cost > s->room || depth > MOST_DEPTH) {
        return twi_fail(s->error, TW_ERROR_UNSUPPORTED,
                        "with its shared pieces written out, the recipe passes the limit of %s or "
                        "%d levels",
                        twi_bytes_label(TWI_MAX_RECIPE_BYTES).text, MOST_DEPTH);
    }
    s->room -= cost;
    for (size_t i = 0; i < json_array_size(json); i++) {
        TWI_TRY(charge(s, json_array_get(json, i), depth + 1));
    }
    const char *key;
    const json_t *member;
    json_object_foreach((json_t *)json, key, member) {
        s->room -= twi_min(strlen(key), s->room);
        TWI_TRY(charge(s, member, depth + 1));
    }
    return TW_OK;
}

static tw_status spell_rule(speller *s, json_t *rule);

/* A piece is spelled out when it is first needed, so their order does not matter. */
static tw_status spell_piece(speller *s, const char *name, json_t *piece) {
    if (json_object_get(s->done, name)) {
        return TW_OK;
    }
    if (s->nesting == MOST_NESTED_PIECES) {
        return twi_fail(s->error, TW_ERROR_UNSUPPORTED,
                        "more than %d pieces are like one another; is %s like itself?",
                        MOST_NESTED_PIECES, name);
    }
    TWI_TRY(twi_check_rule_keys(piece, "a piece", s->error));
    s->nesting++;
    TWI_TRY(spell_rule(s, piece));
    s->nesting--;
    json_object_del(piece, "comment");
    return json_object_set(s->done, name, piece) ? twi_out_of_memory(s->error) : TW_OK;
}

static tw_status take_piece(speller *s, const json_t *like, int depth, json_t **piece) {
    const char *name;
    TWI_TRY(twi_json_read_string(like, "like", &name, s->error));
    *piece = json_object_get(s->shared, name);
    if (!*piece) {
        return twi_fail(s->error, TW_ERROR_FORMAT, "like: \"shared\" has no piece \"%s\"", name);
    }
    TWI_TRY(spell_piece(s, name, *piece));
    return charge(s, *piece, depth);
}

static tw_status spell_steps(speller *s, json_t *owner, int depth);

/* Appends a step, or the steps that it stands for. */
static tw_status spell_step(speller *s, json_t *step, int depth, json_t *steps) {
    static const char *const keys[] = {"like", NULL};
    const json_t *like = twi_json_get(step, "like");
    if (!like) {
        const json_t *parts = twi_json_get(twi_json_get(step, "concat"), "with");
        for (size_t i = 0; i < json_array_size(parts); i++) {
            TWI_TRY(spell_steps(s, json_array_get(parts, i), depth + 5));
        }
        return json_array_append(steps, step) ? twi_out_of_memory(s->error) : TW_OK;
    }
    json_t *piece;
    TWI_TRY(twi_json_check_keys(step, "a step with \"like\"", keys, s->error));
    TWI_TRY(take_piece(s, like, depth, &piece));
    json_t *shared = twi_json_get(piece, "steps");
    if (!json_is_array(shared)) {
        return twi_fail(s->error, TW_ERROR_FORMAT, "like: the piece \"%s\" has no list of steps",
                        json_string_value(like));
    }
    return json_array_extend(steps, shared) ? twi_out_of_memory(s->error) : TW_OK;
}

/* What is no list is left for twi_recipe_check to refuse. */
static tw_status spell_steps(speller *s, json_t *owner, int depth) {
    const json_t *given = twi_json_get(owner, "steps");
    if (!json_is_array(given)) {
        return TW_OK;
    }
    json_t *steps = json_array();
    tw_status status = steps ? TW_OK : twi_out_of_memory(s->error);
    for (size_t i = 0; i < json_array_size(given) && status == TW_OK; i++) {
        status = spell_step(s, json_array_get(given, i), depth, steps);
    }
    if (status == TW_OK && json_object_set(owner, "steps", steps) != 0) {
        status = twi_out_of_memory(s->error);
    }
    json_decref(steps);
    return status;
}

/* Adds the members that `to` lacks. Returns nonzero if memory runs out, which Jansson's
 * json_object_update_missing does not. */
static int fill_in(json_t *to, json_t *from) {
    const char *key;
    json_t *value;
    json_object_foreach(from, key, value) {
        if (!json_object_get(to, key) && json_object_set(to, key, value) != 0) {
            return -1;
        }
    }
    return 0;
}

/* Values are joined name by name. The rule's may be another piece's, so they are copied first. */
static int take_keys(json_t *rule, json_t *piece) {
    json_t *own = twi_json_get(rule, "values"), *shared = twi_json_get(piece, "values");
    if (json_is_object(own) && json_is_object(shared)) {
        json_t *joined = json_object();
        const bool failed = !joined || fill_in(joined, own) || fill_in(joined, shared) ||
                            json_object_set(rule, "values", joined);
        json_decref(joined);
        if (failed) {
            return -1;
        }
    }
    return fill_in(rule, piece);
}

/* A rule's own keys win, and then those of the pieces that it names first. */
static tw_status spell_rule(speller *s, json_t *rule) {
    TWI_TRY(spell_steps(s, rule, 0));
    const json_t *like = twi_json_get(rule, "like");
    const size_t count = json_is_array(like) ? json_array_size(like) : like != NULL;
    for (size_t i = 0; i < count; i++) {
        json_t *piece;
        TWI_TRY(take_piece(s, json_is_array(like) ? json_array_get(like, i) : like, 0, &piece));
        if (take_keys(rule, piece) != 0) {
            return twi_out_of_memory(s->error);
        }
    }
    json_object_del(rule, "like");
    return TW_OK;
}

static tw_status spell_recipe(speller *s, json_t *recipe) {
    if (s->shared && !json_is_object(s->shared)) {
        return twi_json_mismatch(s->shared, "shared", "an object", s->error);
    }
    const char *name;
    json_t *piece;
    json_object_foreach(s->shared, name, piece) {
        const tw_status status = spell_piece(s, name, piece);
        if (status != TW_OK) {
            twi_error_prepend(s->error, "shared.%s: ", name);
            return status;
        }
    }
    const json_t *rules = twi_json_get(recipe, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const tw_status status = spell_rule(s, json_array_get(rules, i));
        if (status != TW_OK) {
            twi_name_rule(s->error, json_array_get(rules, i), i);
            return status;
        }
    }
    json_object_del(recipe, "shared");
    return TW_OK;
}

tw_status twi_recipe_spell_out(json_t *recipe, tw_error *error) {
    speller s = {twi_json_get(recipe, "shared"), json_object(), 0, TWI_MAX_RECIPE_BYTES, error};
    const tw_status status = s.done ? spell_recipe(&s, recipe) : twi_out_of_memory(error);
    json_decref(s.done);
    return status;
}
