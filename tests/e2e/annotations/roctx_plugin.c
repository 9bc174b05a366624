/* A plugin that links ROCTx, as a framework's extension module does. */
#include <stdio.h>

#include "tests/e2e/annotations/roctx.h"

void annotate(void);

void annotate(void) {
    roctxMarkA("linked");
    printf("%d\n", roctxRangePushA("outer"));
    printf("%d\n", roctxRangePushA("inner"));
    uint64_t range = roctxRangeStartA("job");
    for (int i = 0; i < 3; i++) {
        printf("%d\n", roctxRangePop());
    }
    roctxRangeStop(range);
    printf("%d\n", (int)range);
}
