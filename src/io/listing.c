#include "io/listing.h"

#include "io/source.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WILDCARDS "*?["

typedef struct listing {
    lf_bytes *files;    /* of lf_listed */
    size_t fixed_parts; /* how many names at the start of each path the user has spelled out */
    size_t root_size;   /* of the path that is being walked */
    const char *suffix; /* the pattern that follows a **, or NULL */
} listing;

/* A table format keeps a log of which files are part of the table, in a folder at its top. */
typedef struct table_log {
    const char *format, *folder, *entries;
} table_log;

static const table_log table_logs[] = {{"Delta Lake", "_delta_log", "*.json"},
                                       {"Hudi", ".hoodie", "hoodie.properties"},
                                       {"Iceberg", "metadata", "[v0-9][0-9]*.metadata.json"}};

static char *copy_text(lf_scope *s, const char *text, size_t size)
{
    char *copy = lf_scope_alloc(s, size + 1, 1);

    return copy ? memcpy(copy, text, size) : NULL;
}

static const char *next_part(const char *path)
{
    path += strcspn(path, "/");
    return path + strspn(path, "/");
}

static const char *first_part(const char *path)
{
    return path + strspn(path, "/");
}

/* How many names `path` has before the first that holds one of the characters `stop`. */
static size_t count_parts(const char *path, const char *stop)
{
    size_t count = 0;

    for (path = first_part(path); *path && strcspn(path, "/") <= strcspn(path, stop); count++)
        path = next_part(path);
    return count;
}

/* Writers keep their markers and unfinished work under such names. A hive key may start with _. */
static bool is_hidden(const char *name)
{
    return name[0] == '.' || (name[0] == '_' && name[strcspn(name, "=/")] != '=');
}

/* On an object store, Hadoop puts an empty file beside each folder. */
static bool is_folder_marker(const char *name)
{
    return strchr(name, '$') && fnmatch("*_$folder$", name, 0) == 0;
}

static void add_file(lf_scope *s, const listing *list, const char *path)
{
    lf_listed file = {copy_text(s, path, strlen(path))};

    if (!file.path)
        return;
    file.relative_path = first_part(file.path);
    for (size_t i = 0; i < list->fixed_parts; i++)
        file.relative_path = next_part(file.relative_path);
    lf_bytes_add(s, list->files, &file, sizeof file);
}

/* Does the suffix match `below`, after any number of folders? */
static bool has_suffix(const listing *list, const char *below)
{
    for (below = first_part(below); list->suffix && *below; below = next_part(below))
        if (fnmatch(list->suffix, below, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    return !list->suffix;
}

static void refuse_log(lf_scope *s, const table_log *log, const char *path)
{
    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; lf_ok(s) && (entry = readdir(folder));)
        lf_require(s, fnmatch(log->entries, entry->d_name, 0) != 0, LF_UNSUPPORTED,
                   "%s: %s tables keep rows that were deleted or replaced; read the table with its "
                   "own library, or all those rows with a pattern that ends in **/*.parquet",
                   path, log->format);
    closedir(folder);
}

/* Partitions lie below the top of their table, and in Iceberg below its folder "data". */
static void refuse_part_of_table(lf_scope *s, const char *root)
{
    char top[PATH_MAX], path[2 * PATH_MAX], *name;

    if (!realpath(root, top))
        return;
    while ((name = strrchr(top, '/')) && (strchr(name, '=') || strcmp(name, "/data") == 0)) {
        *name = 0;
        for (size_t i = 0; i < LF_COUNT(table_logs); i++) {
            snprintf(path, sizeof path, "%s/%s", top, table_logs[i].folder);
            refuse_log(s, &table_logs[i], path);
        }
    }
}

/* Whole folders must not belong to a table format, since only its log tells which files count. */
static void refuse_logs(lf_scope *s, const char *path, const char *name)
{
    for (size_t i = 0; i < LF_COUNT(table_logs); i++)
        if (strcmp(name, table_logs[i].folder) == 0)
            refuse_log(s, &table_logs[i], path);
}

/* A folder on the way down from the root of a walk. */
typedef struct level {
    const struct level *above;
    struct stat status;
} level;

static void fail_to_list(lf_scope *s, const char *path)
{
    lf_fail_with_errno(s, "list");
    lf_scope_locate(s, "%s", path);
}

/* Follows links. One that leads nowhere counts as a file, so that opening it fails. */
static bool is_folder(lf_scope *s, const char *path, struct stat *status)
{
    if (stat(path, status) == 0)
        return S_ISDIR(status->st_mode);
    if (errno != ENOENT || lstat(path, status) != 0)
        fail_to_list(s, path);
    return false;
}

static void visit(lf_scope *s, const listing *list, const level *above, const char *path,
                  bool is_file);

static void visit_entries(lf_scope *s, const listing *list, const level *here, const char *path)
{
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    lf_bytes *below = lf_bytes_new(s);
    DIR *folder;

    for (const level *each = here->above; lf_ok(s) && each; each = each->above) {
        if (each->status.st_ino == here->status.st_ino &&
            each->status.st_dev == here->status.st_dev) {
            errno = ELOOP;
            fail_to_list(s, path);
        }
    }
    if (!lf_ok(s))
        return;
    folder = opendir(path);
    for (const struct dirent *entry; folder && lf_ok(s) && (errno = 0, entry = readdir(folder));) {
        below->size = 0;
        lf_bytes_print(s, below, "%s%s%s", path, slash, entry->d_name);
        if (lf_ok(s) && !list->suffix)
            refuse_logs(s, below->data, entry->d_name);
        if (lf_ok(s) && !is_hidden(entry->d_name))
            visit(s, list, here, below->data, entry->d_type == DT_REG);
    }
    if (lf_ok(s) && (!folder || errno))
        fail_to_list(s, path);
    if (folder)
        closedir(folder);
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* Most file systems say in a folder's entry that it `is_file`, which saves a call for each. */
static void visit(lf_scope *s, const listing *list, const level *above, const char *path,
                  bool is_file)
{
    level here = {above};

    if (!is_file && is_folder(s, path, &here.status)) {
        if (!above && !list->suffix) {
            refuse_part_of_table(s, path);
            refuse_logs(s, path, last_part(path));
        }
        visit_entries(s, list, &here, path);
    } else if (!is_folder_marker(last_part(path)) && has_suffix(list, path + list->root_size)) {
        add_file(s, list, path);
    }
}

/* Adds `root` if it is a file, and else the files below it. */
static void walk(lf_scope *s, listing *list, const char *root)
{
    list->root_size = strlen(root);
    visit(s, list, NULL, root, false);
}

/* Passing over a folder that cannot be read would give a short result. */
static int is_fatal(const char *path, int code)
{
    return code != ENOENT && code != ENOTDIR;
}

/* Has a wildcard matched a hidden name, in a part of the pattern that does not ask for one? */
static bool matches_hidden(const char *pattern, const char *path)
{
    pattern = first_part(pattern);
    for (path = first_part(path); *path; path = next_part(path), pattern = next_part(pattern))
        if (is_hidden(path) && pattern[0] != path[0])
            return true;
    return false;
}

static const char *find_any_depth(const char *pattern)
{
    for (pattern = first_part(pattern); *pattern; pattern = next_part(pattern))
        if (strspn(pattern, "*") == 2 && strcspn(pattern, "/") == 2)
            return pattern;
    return NULL;
}

/* glob(3) does not know **. So it gets what comes before that, and its matches are walked. */
static void expand(lf_scope *s, listing *list, const char *pattern)
{
    const char *any_depth = find_any_depth(pattern);
    glob_t matches = {0};
    int code;

    if (any_depth == pattern) {
        lf_bytes *from_here = lf_bytes_new(s);

        lf_bytes_print(s, from_here, "./%s", pattern);
        if (lf_ok(s))
            expand(s, list, from_here->data);
        return;
    }
    list->fixed_parts = count_parts(pattern, WILDCARDS);
    if (any_depth) {
        list->suffix = *next_part(any_depth) ? next_part(any_depth) : NULL;
        lf_require(s, !find_any_depth(next_part(any_depth)), LF_INVALID,
                   "%s: a pattern may have ** only once", pattern);
        pattern = copy_text(s, pattern, (size_t)(any_depth - pattern));
    }
    if (!lf_ok(s))
        return;
    code = glob(pattern, GLOB_NOSORT, is_fatal, &matches);
    if (code != 0 && code != GLOB_NOMATCH) {
        lf_fail_with_errno(s, "list");
        lf_scope_locate(s, "%s", pattern);
    }
    for (size_t i = 0; lf_ok(s) && i < matches.gl_pathc; i++)
        if (!matches_hidden(pattern, matches.gl_pathv[i]))
            walk(s, list, matches.gl_pathv[i]);
    globfree(&matches);
}

/* `path`, with a leading ~ or ~user replaced by that home folder. */
static char *expand_home(lf_scope *s, const char *path)
{
    const char *user = copy_text(s, path, strcspn(path, "/"));
    lf_bytes *expanded = lf_bytes_new(s);
    glob_t home = {0};

    if (!lf_ok(s))
        return NULL;
    if (user[0] == '~' && !strpbrk(user, WILDCARDS) && glob(user, GLOB_TILDE_CHECK, 0, &home) == 0)
        lf_bytes_print(s, expanded, "%s%s", home.gl_pathv[0], path + strlen(user));
    else
        lf_bytes_print(s, expanded, "%s", path);
    globfree(&home);
    return lf_ok(s) ? expanded->data : NULL;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const lf_listed *)a)->path, ((const lf_listed *)b)->path);
}

const lf_bytes *lf_list_files(lf_scope *s, const char *typed)
{
    listing list = {lf_bytes_new(s)};
    char *path = expand_home(s, typed);
    struct stat status;
    bool exists;

    if (!path)
        return NULL;
    exists = stat(path, &status) == 0;
    list.fixed_parts = count_parts(path, "");
    if (exists && S_ISDIR(status.st_mode))
        walk(s, &list, path);
    else if (!exists && strpbrk(path, WILDCARDS))
        expand(s, &list, path);
    else
        add_file(s, &list, path);
    if (!lf_require(s, list.files->size, LF_NOT_FOUND, "%s: %s", typed,
                    exists ? "the folder holds no data files" : "no file matches the pattern"))
        return NULL;
    qsort(list.files->data, LF_ITEM_COUNT(*list.files, lf_listed), sizeof(lf_listed),
          compare_paths);
    return list.files;
}
