/* The walk keeps a queue and opens one folder at a time, so depth costs no stack or descriptors. */
#include "io/tree.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "io/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

typedef struct folder_id {
    dev_t device;
    ino_t inode;
    bool is_used;
} folder_id;

typedef struct walk {
    const tw_allocator *allocator;
    const char *root, *suffix, *marker;
    twi_tree *tree;
    twi_string_list folders, links; /* To be listed. Links wait until no folder is left. */
    folder_id *seen;                /* A hash table, at most half full. */
    size_t seen_count, seen_capacity;
    tw_error *error;
} walk;

static folder_id *slot_for(folder_id *table, size_t capacity, folder_id id) {
    size_t at = (size_t)(((uint64_t)id.inode + id.device) * UINT64_C(0x9E3779B97F4A7C15) >> 32);
    for (;; at++) {
        folder_id *slot = &table[at % capacity];
        if (!slot->is_used || (slot->device == id.device && slot->inode == id.inode)) {
            return slot;
        }
    }
}

static tw_status remember(walk *w, const struct stat *folder, bool *is_new) {
    if (2 * w->seen_count >= w->seen_capacity) {
        const size_t capacity = w->seen_capacity ? 2 * w->seen_capacity : 64;
        folder_id *table = twi_alloc(w->allocator, capacity, sizeof *table);
        if (!table) {
            return twi_out_of_memory(w->error);
        }
        for (size_t i = 0; i < w->seen_capacity; i++) {
            if (w->seen[i].is_used) {
                *slot_for(table, capacity, w->seen[i]) = w->seen[i];
            }
        }
        twi_free(w->allocator, w->seen);
        w->seen = table;
        w->seen_capacity = capacity;
    }
    const folder_id id = {folder->st_dev, folder->st_ino, true};
    folder_id *slot = slot_for(w->seen, w->seen_capacity, id);
    *is_new = !slot->is_used;
    w->seen_count += *is_new;
    *slot = id;
    return TW_OK;
}

/* A link to a folder above the root is a loop too, and one that would take in all its siblings. */
static tw_status remember_ancestors(walk *w) {
    char path[PATH_MAX];
    size_t length = (size_t)snprintf(path, sizeof path, "%s", w->root);
    struct stat own, above;
    bool is_new = stat(w->root, &own) == 0;
    for (; is_new && length + sizeof "/.." <= sizeof path; length += strlen("/..")) {
        memcpy(path + length, "/..", sizeof "/..");
        if (stat(path, &above) != 0 || (above.st_dev == own.st_dev && above.st_ino == own.st_ino)) {
            break;
        }
        TWI_TRY(remember(w, &above, &is_new));
    }
    return TW_OK;
}

static tw_status add(walk *w, twi_string_list *list, const char *folder, const char *name,
                     const char *end) {
    const size_t bytes = strlen(folder) + strlen(name) + strlen(end) + 1;
    char *joined =
        twi_reserve(w->allocator, &list->items, &list->capacity, list->count + 1, sizeof(char *))
            ? twi_alloc_uninitialised(w->allocator, bytes)
            : NULL;
    if (!joined) {
        return twi_out_of_memory(w->error);
    }
    snprintf(joined, bytes, "%s%s%s", folder, name, end);
    list->items[list->count++] = joined;
    return TW_OK;
}

static tw_status add_unlisted(walk *w, const char *folder, int number) {
    twi_tree *tree = w->tree;
    if (!*folder) {
        return twi_system_error(w->error, number, "list", w->root);
    }
    /* Every ext4 volume has this folder, which only its administrator may read. */
    if (number == EACCES && strcmp(folder, "lost+found/") == 0) {
        return TW_OK;
    }
    char *name = twi_reserve(w->allocator, &tree->unlisted, &tree->unlisted_capacity,
                             tree->unlisted_count + 1, sizeof *tree->unlisted)
                     ? twi_duplicate_string(w->allocator, folder, strlen(folder) - 1)
                     : NULL;
    if (!name) {
        return twi_out_of_memory(w->error);
    }
    tree->unlisted[tree->unlisted_count++] = (twi_unlisted_folder){name, number};
    return TW_OK;
}

static tw_status add_entry(walk *w, DIR *stream, const char *folder, const char *name) {
    if (twi_ends_with(name, w->suffix)) {
        return add(w, &w->tree->files, folder, name, "");
    }
    struct stat found;
    int failed = fstatat(dirfd(stream), name, &found, AT_SYMLINK_NOFOLLOW);
    const bool is_link = !failed && S_ISLNK(found.st_mode);
    if (is_link) {
        failed = fstatat(dirfd(stream), name, &found, 0);
    }
    /* What cannot be examined may be a folder, and listing it will give the reason. */
    const bool may_be_folder =
        failed ? errno != ENOENT && errno != ELOOP && errno != ENOTDIR : S_ISDIR(found.st_mode);
    return may_be_folder ? add(w, is_link ? &w->links : &w->folders, folder, name, "/") : TW_OK;
}

static tw_status read_entries(walk *w, DIR *stream, const char *folder) {
    struct stat own;
    if (fstat(dirfd(stream), &own) != 0) {
        return add_unlisted(w, folder, errno);
    }
    bool is_new;
    TWI_TRY(remember(w, &own, &is_new));
    for (bool is_marked = false; is_new;) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            return errno ? add_unlisted(w, folder, errno) : TW_OK;
        }
        const char *name = entry->d_name;
        if (w->marker && !is_marked && strncmp(name, w->marker, strlen(w->marker)) == 0) {
            is_marked = true;
            TWI_TRY(add(w, &w->tree->marked, folder, "", ""));
        }
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
            TWI_TRY(add_entry(w, stream, folder, name));
        }
    }
    return TW_OK;
}

static tw_status list(walk *w, const char *folder) {
    char *path = twi_path_join(w->allocator, w->root, folder);
    if (!path) {
        return twi_out_of_memory(w->error);
    }
    DIR *stream = opendir(*folder ? path : w->root);
    const int number = errno;
    twi_free(w->allocator, path);
    if (!stream) {
        return add_unlisted(w, folder, number);
    }
    const tw_status status = read_entries(w, stream, folder);
    closedir(stream);
    return status;
}

static tw_status list_all(walk *w) {
    TWI_TRY(remember_ancestors(w));
    TWI_TRY(list(w, ""));
    for (size_t folder = 0, link = 0, sorted = 0;;) {
        while (folder < w->folders.count) {
            TWI_TRY(list(w, w->folders.items[folder++]));
        }
        if (link == w->links.count) {
            return TW_OK;
        }
        /* Which of two links names a folder must not depend on the order of the entries. */
        if (link == sorted) {
            sorted = w->links.count;
            twi_string_list_sort(
                &(twi_string_list){.items = w->links.items + link, .count = sorted - link});
        }
        TWI_TRY(list(w, w->links.items[link++]));
    }
}

static int compare_unlisted(const void *a, const void *b) {
    return strcmp(((const twi_unlisted_folder *)a)->name, ((const twi_unlisted_folder *)b)->name);
}

tw_status twi_tree_walk(const tw_allocator *allocator, const char *root, const char *suffix,
                        const char *marker, twi_tree *tree, tw_error *error) {
    *tree = (twi_tree){0};
    walk w = {allocator, root, suffix, marker, tree, .error = error};
    const tw_status status = list_all(&w);
    twi_string_list_free(allocator, &w.folders);
    twi_string_list_free(allocator, &w.links);
    twi_free(allocator, w.seen);
    twi_string_list_sort(&tree->files);
    twi_string_list_sort(&tree->marked);
    twi_sort(tree->unlisted, tree->unlisted_count, sizeof *tree->unlisted, compare_unlisted);
    return status;
}

void twi_explain_unlisted(const twi_unlisted_folder *folder, tw_error *error) {
    enum { MOST_BYTES_SHOWN = 300 }; /* The end of a long name, with room left for the reason. */
    const size_t length = strlen(folder->name);
    (void)twi_system_error(error, folder->error_number, "list the folder",
                           folder->name +
                               (length > MOST_BYTES_SHOWN ? length - MOST_BYTES_SHOWN : 0));
}

void twi_tree_free(const tw_allocator *allocator, twi_tree *tree) {
    twi_string_list_free(allocator, &tree->files);
    twi_string_list_free(allocator, &tree->marked);
    for (size_t i = 0; i < tree->unlisted_count; i++) {
        twi_free(allocator, tree->unlisted[i].name);
    }
    twi_free(allocator, tree->unlisted);
    *tree = (twi_tree){0};
}
