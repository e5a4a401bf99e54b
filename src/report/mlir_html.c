/* One page for a dump: a table that sorts, and a picture of each layout. */
#include "report/mlir_html.h"

#include "report/mlir_type.h"
#include "tilewright/explain.h"

/* Pictures are by far the largest part, and browsers stall on more. */
enum { MAX_PICTURES = 2000 };

static const char style[] =
    "body{font:14px/1.45 system-ui,sans-serif;margin:24px;color:#1c2430;background:#fff}\n"
    "h1{font-size:20px;overflow-wrap:anywhere}h2{font-size:16px;margin-top:28px}\n"
    "p{white-space:pre-line}table{border-collapse:collapse}\n"
    "th,td{padding:6px 8px;border-bottom:1px solid #dde2e8;text-align:left;vertical-align:top}\n"
    "th{position:sticky;top:0;background:#eef1f5;vertical-align:bottom}\n"
    "th button{all:unset;cursor:pointer}th button:focus-visible{outline:2px solid #2a62c9}\n"
    "th[aria-sort=ascending] button::after{content:'\\a0\\25B2'}\n"
    "th[aria-sort=descending] button::after{content:'\\a0\\25BC'}\n"
    ".n{text-align:right;font-variant-numeric:tabular-nums}td.n{white-space:nowrap}\n"
    "code{display:block;font-size:11px;color:#566170;overflow-wrap:anywhere}\n"
    ".type{min-width:200px;max-width:480px}.bad{color:#b3261e}\n"
    "td svg{display:block;width:200px;height:130px;cursor:zoom-in}\n"
    "dialog{border:1px solid #dde2e8;padding:0;cursor:zoom-out}dialog svg{display:block}\n";

static const char script[] =
    "for (const table of document.querySelectorAll('table')) {\n"
    "  const headers = [...table.tHead.rows[0].cells], body = table.tBodies[0];\n"
    "  headers.forEach((header, column) => header.querySelector('button') &&\n"
    "    header.addEventListener('click', () => {\n"
    "      const numeric = header.classList.contains('n'), was = "
    "header.getAttribute('aria-sort');\n"
    "      const sign = (was ? was === 'ascending' : numeric) ? -1 : 1;\n"
    "      const collator = new Intl.Collator('en', {numeric: true});\n"
    "      const compare = numeric ? (a, b) => a - b : collator.compare;\n"
    "      const rows = [...body.rows].map(row => {\n"
    "        const cell = row.cells[column];\n"
    "        return {row, key: numeric ? Number(cell.dataset.value) : cell.textContent};\n"
    "      });\n"
    "      rows.sort((a, b) => sign * compare(a.key, b.key));\n"
    "      headers.forEach(other => other.removeAttribute('aria-sort'));\n"
    "      header.setAttribute('aria-sort', sign < 0 ? 'descending' : 'ascending');\n"
    "      body.replaceChildren();\n"
    "      rows.forEach(({row}) => body.append(row));\n"
    "    }));\n"
    "}\n"
    "const dialog = document.querySelector('dialog');\n"
    "document.addEventListener('click', event => {\n"
    "  const picture = event.target.closest('td > svg');\n"
    "  if (dialog.open) {\n"
    "    dialog.close();\n"
    "  } else if (picture) {\n"
    "    dialog.replaceChildren(picture.cloneNode(true));\n"
    "    dialog.showModal();\n"
    "  }\n"
    "});\n";

typedef struct page {
    tw_context *context;
    const tw_mlir_dump *dump;
    tw_text *text;
    size_t pictures;
} page;

static void put_escaped(tw_text *text, const char *before, const char *string, const char *after) {
    twi_text_put(text, before);
    twi_text_put_xml(text, string, strlen(string));
    twi_text_put(text, after);
}

static void put_header(tw_text *text, const char *title, const char *attributes) {
    twi_text_printf(text, "<th scope=\"col\"%s><button>%s</button></th>", attributes, title);
}

static void put_number_headers(tw_text *text, const char *const *titles) {
    for (; *titles; titles++) {
        put_header(text, *titles, " class=\"n\"");
    }
}

static void put_number(tw_text *text, bool known, uint64_t value, twi_label label) {
    if (known) {
        twi_text_printf(text, "<td class=\"n\" data-value=\"%" PRIu64 "\">%s</td>", value,
                        label.text);
    } else {
        twi_text_put(text, "<td class=\"n\" data-value=\"-1\">&ndash;</td>");
    }
}

static void put_count(tw_text *text, bool known, uint64_t count) {
    put_number(text, known, count, twi_count_label(count));
}

static void put_bytes(tw_text *text, bool known, uint64_t bytes) {
    put_number(text, known, bytes, twi_bytes_label(bytes));
}

static void put_type_cell(tw_text *text, const twi_judged_type *judged) {
    const tw_mlir_info *info = &judged->type->info;
    twi_text_printf(text, "<td class=\"type\"><b>%s ", twi_mlir_shape_label(&info->shape).text);
    put_escaped(text, "", info->dtype, "</b>");
    put_escaped(text, "<code>", info->text, "</code>");
    for (size_t i = 0; i < judged->verdict.finding_count; i++) {
        put_escaped(text, "<div class=\"bad\">", judged->verdict.findings[i].message, "</div>");
    }
    twi_text_put(text, "</td><td>");
    twi_mlir_put_placement(text, info);
    twi_text_put(text, "</td>");
}

static tw_status put_picture(page *p, const twi_judged_type *judged, tw_error *error) {
    if (!judged->verdict.cost.has_spec) {
        put_escaped(p->text, "No spec: ", judged->verdict.no_spec.message, "");
        return TW_OK;
    }
    if (p->pictures++ >= MAX_PICTURES) {
        twi_text_printf(p->text, "Past the first %d pictures", MAX_PICTURES);
        return TW_OK;
    }
    const tw_explain_options options = {.size = sizeof options, .chip = &p->dump->target.chip};
    tw_spec *spec;
    tw_text *picture;
    TWI_TRY(tw_mlir_to_spec(p->context, judged->type, options.chip, &spec, NULL, error));
    const tw_status status = tw_draw(p->context, spec, TW_FORMAT_SVG, &options, &picture, error);
    tw_spec_free(spec);
    TWI_TRY(status);
    twi_text_put(p->text, tw_text_data(picture));
    tw_text_free(picture);
    return TW_OK;
}

static tw_status put_type_row(void *user, const twi_mlir_entry *entry,
                              const twi_judged_type *judged, tw_error *error) {
    page *p = user;
    const twi_mlir_cost *cost = &entry->cost;
    twi_text_put(p->text, "<tr>");
    put_type_cell(p->text, judged);
    put_bytes(p->text, cost->has_spec, twi_mlir_waste_bytes(cost));
    put_number(p->text, cost->has_spec, (uint64_t)(1e6 * twi_mlir_waste_fraction(cost)),
               twi_mlir_waste_label(cost));
    put_bytes(p->text, cost->has_spec, cost->padding_bytes);
    put_bytes(p->text, cost->has_spec, cost->rounding_bytes);
    put_count(p->text, true, cost->attribute_bytes);
    put_count(p->text, cost->has_spec, cost->runtime_bytes);
    put_count(p->text, true, entry->uses);
    put_count(p->text, true, entry->position.line);
    twi_text_put(p->text, "<td>");
    TWI_TRY(put_picture(p, judged, error));
    twi_text_put(p->text, "</td></tr>\n");
    return TW_OK;
}

static tw_status put_types(page *p, tw_error *error) {
    twi_text_put(p->text,
                 "<h2>Tensor types</h2>\n<p>Click a heading to sort, and a picture to enlarge it. "
                 "The attribute's and the run-time bytes are for each core or bank.</p>\n"
                 "<table id=\"types\"><thead><tr>");
    put_header(p->text, "Type", "");
    put_header(p->text, "Placement", "");
    put_header(p->text, "Waste", " class=\"n\" aria-sort=\"descending\"");
    put_number_headers(p->text,
                       (const char *[]){"Share", "Tile padding", "Shard rounding",
                                        "Attribute bytes", "Run-time bytes", "Uses", "Line", NULL});
    twi_text_put(p->text, "<th scope=\"col\">Picture</th></tr></thead><tbody>\n");
    TWI_TRY(twi_mlir_each_type(p->context, p->dump, put_type_row, p, error));
    twi_text_put(p->text, "</tbody></table>\n");
    return TW_OK;
}

static void put_functions(tw_text *text, const tw_mlir_dump *dump) {
    size_t shown = 0;
    for (size_t i = 0; i < dump->function_count; i++) {
        const twi_mlir_function *function = &dump->functions[i];
        if (!function->peak_line) {
            continue;
        }
        if (shown++ == 0) {
            twi_text_put(text,
                         "<h2>Peak L1 held by tensors</h2>\n<p>Operations' own buffers are not "
                         "counted.</p>\n<table id=\"functions\"><thead><tr>");
            put_header(text, "Function", "");
            put_number_headers(
                text, (const char *[]){"Bytes for each core", "Of L1", "Tensors", "At line", NULL});
            twi_text_put(text, "</tr></thead><tbody>\n");
        }
        put_escaped(text, "<tr><td>@", function->name, "</td>");
        put_count(text, true, function->peak_bytes);
        put_number(text, true, function->peak_bytes, twi_mlir_peak_label(dump, function));
        put_count(text, true, function->peak_tensors);
        put_count(text, true, function->peak_line);
        twi_text_put(text, "</tr>\n");
    }
    twi_text_put(text, shown ? "</tbody></table>\n" : "");
}

static void put_findings(tw_text *text, const tw_mlir_dump *dump) {
    twi_text_put(text, dump->finding_count ? "<h2>Findings</h2>\n<ul id=\"findings\">\n" : "");
    for (size_t i = 0; i < dump->finding_count; i++) {
        const twi_mlir_dump_finding *finding = &dump->findings[i];
        twi_text_printf(text, "<li class=\"bad\">Line %" PRIu64 ", column %" PRIu64 ": ",
                        finding->position.line, finding->position.column);
        put_escaped(text, "", finding->message, "");
        twi_text_printf(text, " [%s]</li>\n", finding->rule);
    }
    twi_text_put(text, dump->finding_count ? "</ul>\n" : "");
}

tw_status twi_mlir_write_html(tw_context *context, const tw_mlir_dump *dump, tw_text *text,
                              tw_error *error) {
    twi_text_put(text,
                 "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                 "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    put_escaped(text, "<title>Layouts in ", dump->name, "</title>\n");
    twi_text_printf(text, "<style>\n%s</style>\n</head>\n<body>\n", style);
    put_escaped(text, "<h1>Layouts in ", dump->name, "</h1>\n<p>");
    twi_mlir_put_summary(text, dump);
    twi_text_put(text, "</p>\n");
    put_findings(text, dump);
    put_functions(text, dump);
    TWI_TRY(put_types(&(page){.context = context, .dump = dump, .text = text}, error));
    twi_text_printf(text, "<dialog></dialog>\n<script>\n%s</script>\n</body>\n</html>\n", script);
    return TW_OK;
}
