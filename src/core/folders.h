/* The user's folders, for the kernel cache and tuning files. */
#pragma once

#include "core/scope.h"

/* $`own`, else $`xdg`/lanefold, else $HOME/`fallback`/lanefold, else "". */
const char *lf_user_folder(lf_scope *s, const char *own, const char *xdg, const char *fallback);

/* Writes `folder`/`name` whole or not at all, creating the folders. Returns 0 or an errno. */
int lf_replace_file(const char *folder, const char *name, const void *data, size_t size);
