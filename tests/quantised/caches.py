"""Reads back what a conversion wrote, with none of the product's code."""

import re

import model


def read_cache(folder, report):
    """{stem: values} for the files of the report. They are for one device, in the usual tiles."""
    values = {}
    for file in report["files"]:
        name = re.fullmatch(r"(.*)_dtype_(.*)_layout_(.*)\.tensorbin", file["name"])
        spec = {"shape": file["shape"], "dtype": name[2].lower(), "layout": name[3].lower()}
        content = (folder / name[0]).read_bytes()
        values[name[1]] = model.unpack(content[8 + int.from_bytes(content[:8], "little") :], spec)
    return values
