#include "io/wrong_format.h"

#include "base/arith.h"
#include "base/error.h"

#include <string.h>

#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

static const char pickle[] =
    "this is a PyTorch or Python pickle, which can run code and is not read; get the model's "
    ".safetensors files, or save the tensors with safetensors.torch.save_file";
static const char web_page[] = "this is a web page, saved in place of the file; download it again "
                               "from its direct link, logged in if the model is gated";

static const struct {
    const char *signature;
    size_t length;
    const char *message;
} wrong_formats[] = {
    {SIGNATURE("version https://git-lfs"),
     "this is a Git LFS pointer, not the file itself; run 'git lfs pull' in its repository"},
    {SIGNATURE("PK\3\4"),
     "this is a zip archive, such as a PyTorch pickle (.bin, .pt, .pth) or NumPy's .npz, and is "
     "not read; save the tensors with safetensors.torch.save_file or numpy.save"},
    {SIGNATURE("\x80\2\x8A\x0A"), pickle},
    {SIGNATURE("\x80\2}"), pickle},
    {SIGNATURE("\x80\2c"), pickle},
    {SIGNATURE("\x80\3}"), pickle},
    {SIGNATURE("\x80\3c"), pickle},
    {SIGNATURE("\x80\4\x95"), pickle},
    {SIGNATURE("\x80\5\x95"), pickle},
    {SIGNATURE("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"),
     "this is an old TT-NN .bin cache file, from before .tensorbin, and is not read; convert the "
     "model's checkpoint again with 'tilewright convert'"},
    {SIGNATURE("GGUF"), "this is a GGUF model, which is not read; get its .safetensors files"},
    {SIGNATURE("\x1F\x8B\x08"), "this is compressed with gzip; run gunzip on it first"},
    {SIGNATURE("<!DOCTYPE"), web_page},
    {SIGNATURE("<!doctype"), web_page},
    {SIGNATURE("<html"), web_page},
    {SIGNATURE("\0\0\0\0\0\0\0\0\0\0\0\0"),
     "it begins with zeros, as a download or a copy does that did not finish; get it again"},
};

void twi_name_wrong_format(const void *start, size_t length, tw_error *error) {
    if (length == 0) {
        twi_error_set(error, TW_ERROR_FORMAT,
                      "the file is empty, as after a download or a copy that did not finish");
    }
    for (size_t i = 0; i < TWI_COUNT(wrong_formats); i++) {
        if (length >= wrong_formats[i].length &&
            memcmp(start, wrong_formats[i].signature, wrong_formats[i].length) == 0) {
            twi_error_set(error, TW_ERROR_FORMAT, "%s", wrong_formats[i].message);
        }
    }
}

tw_status twi_blame_file(const twi_file *file, tw_status status, tw_error *error) {
    if (!error || (status != TW_ERROR_FORMAT && status != TW_ERROR_UNSUPPORTED)) {
        return status;
    }
    char start[32];
    const size_t length = twi_min(file->bytes, sizeof start);
    if (twi_file_read((void *)file, 0, start, length, NULL) == TW_OK) {
        twi_name_wrong_format(start, length, error);
    }
    twi_error_prepend(error, "%s: ", file->path);
    error->status = status;
    return status;
}
