#include "cuda/cache.h"

#include "check.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static void a_full_disk_leaves_no_entry(void)
{
    char folder[] = "/tmp/lanefold-cache-XXXXXX";
    lf_scope s = lf_scope_open(&err);
    lf_bytes *image = lf_bytes_new(&s);
    struct rlimit usual;

    CHECK(mkdtemp(folder) && lf_bytes_add(&s, image, NULL, 10000));
    CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, usual.rlim_max}) == 0);
    lf_cache_put(folder, "key", image);
    CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    CHECK(!lf_cache_get(&s, folder, "key", lf_bytes_new(&s)));
    CHECK(rmdir(folder) == 0);
    OK(lf_scope_close(&s));
}

int main(int argc, char **argv)
{
    RUN(a_full_disk_leaves_no_entry);
    return 0;
}
