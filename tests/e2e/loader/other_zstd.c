/* Stands in for a program's own copy of zstd, whose functions must never be mixed with gtrace's. */
#include <stdlib.h>

#define FORBID(name)  \
    void name(void);  \
    void name(void) { \
        abort();      \
    }

FORBID(ZSTD_createCCtx)
FORBID(ZSTD_compress2)
FORBID(ZSTD_compressCCtx)
FORBID(ZSTD_compressBound)
FORBID(ZSTD_isError)
