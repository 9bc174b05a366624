// The functions of CUPTI's range profiler that need a GPU, for use with the simulated driver. It
// links the real CUPTI, so metric names, units and configurations are the real ones. It is built
// from NVIDIA's headers, and aborts at a structure of another size or a call out of order.
//
//   GTSIM_CHIP            the chip's name (default GH100)
//   GTSIM_CUPTI_FAIL      FUNCTION=CODE makes a function fail, such as RangeProfilerEnable=35
//   GTSIM_CUPTI_VALUES    NAME=VALUE,...; any other metric reads the value of the name *, or else
//                         100 times the session's number, from 1, plus its name's length
//   GTSIM_CUPTI_RANGES    how many kernels each session claims to have seen (default 1)
//   GTSIM_CUPTI_LOG       a file that gets "PID START_NS END_NS" for each session (20 ms or more)
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>

#include <unistd.h>

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

namespace {

enum Stage {
    UNINITIALIZED,
    OFF,
    ENABLED,
    CLEARED,
    CONFIGURED,
    STARTED,
    STOPPED,
    DECODED
};

constexpr size_t DATA_BYTES = 4096;

Stage stage = UNINITIALIZED;
int sessions;
long long start_ns;
uint8_t *data;

const char *setting(const char *name, const char *otherwise) {
    const char *value = std::getenv(name);
    return value ? value : otherwise;
}

// Returns the value for `name` in an environment variable that holds a list of NAME=VALUE, or null.
const char *value_in(const char *variable, const std::string &name) {
    for (const char *at = setting(variable, ""); at; at = std::strchr(at, ',')) {
        at += *at == ',';
        if (std::strncmp(at, (name + "=").c_str(), name.size() + 1) == 0) {
            return at + name.size() + 1;
        }
    }
    return nullptr;
}

long long now_ns() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#define REQUIRE(condition)                                              \
    if (!(condition)) {                                                 \
        std::fprintf(stderr, "%s: not so: %s\n", __func__, #condition); \
        std::abort();                                                   \
    }

#define BEGIN(Params, is_in_order)                                                          \
    REQUIRE(p->structSize == Params##_STRUCT_SIZE && !p->pPriv)                             \
    REQUIRE(is_in_order)                                                                    \
    if (const char *code = value_in("GTSIM_CUPTI_FAIL", __func__ + std::strlen("cupti"))) { \
        return static_cast<CUptiResult>(std::atoi(code));                                   \
    }

#define IN_SESSION(Params, is_in_order) \
    BEGIN(Params, (is_in_order) && static_cast<void *>(p->pRangeProfilerObject) == &stage)

CUptiResult reach(Stage next) {
    stage = next;
    return CUPTI_SUCCESS;
}

} // namespace

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *p) {
    BEGIN(CUpti_Profiler_Initialize_Params, stage == UNINITIALIZED)
    return reach(OFF);
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *p) {
    BEGIN(CUpti_Device_GetChipName_Params, stage == OFF)
    p->pChipName = setting("GTSIM_CHIP", "GH100");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params *p) {
    BEGIN(CUpti_RangeProfiler_Enable_Params, stage == OFF && p->ctx)
    p->pRangeProfilerObject = reinterpret_cast<CUpti_RangeProfiler_Object *>(&stage);
    start_ns = now_ns();
    return reach(ENABLED);
}

CUptiResult cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params *p) {
    IN_SESSION(CUpti_RangeProfiler_GetCounterDataSize_Params, stage == ENABLED)
    REQUIRE(p->numMetrics && std::strstr(p->pMetricNames[p->numMetrics - 1], "__"))
    REQUIRE(p->maxNumOfRanges && p->maxNumRangeTreeNodes >= p->maxNumOfRanges)
    p->counterDataSize = DATA_BYTES;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params *p) {
    IN_SESSION(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, stage == ENABLED)
    REQUIRE(p->counterDataSize == DATA_BYTES)
    data = static_cast<uint8_t *>(std::memset(p->pCounterData, 0, DATA_BYTES));
    return reach(CLEARED);
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params *p) {
    IN_SESSION(CUpti_RangeProfiler_SetConfig_Params, stage == CLEARED)
    CUpti_Profiler_Host_GetNumOfPasses_Params passes = {
        CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE, nullptr, p->configSize,
        const_cast<uint8_t *>(p->pConfig), 0};
    REQUIRE(cuptiProfilerHostGetNumOfPasses(&passes) == CUPTI_SUCCESS && passes.numOfPasses)
    REQUIRE(p->pCounterDataImage == data && p->counterDataImageSize == DATA_BYTES)
    REQUIRE(p->range == CUPTI_AutoRange && p->replayMode == CUPTI_KernelReplay)
    REQUIRE(p->maxRangesPerPass && p->numNestingLevels == 1 && p->minNestingLevel == 1)
    REQUIRE(p->passIndex == 0 && p->targetNestingLevel == 1)
    return reach(CONFIGURED);
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params *p) {
    IN_SESSION(CUpti_RangeProfiler_Start_Params, stage == CONFIGURED)
    sessions++;
    return reach(STARTED);
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params *p) {
    IN_SESSION(CUpti_RangeProfiler_Stop_Params, stage == STARTED)
    usleep(20000);
    p->isAllPassSubmitted = 1;
    return reach(STOPPED);
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params *p) {
    IN_SESSION(CUpti_RangeProfiler_DecodeData_Params, stage == STOPPED)
    p->numOfRangeDropped = 0;
    return reach(DECODED);
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params *p) {
    BEGIN(CUpti_RangeProfiler_GetCounterDataInfo_Params, stage == DECODED)
    REQUIRE(p->pCounterDataImage == data && p->counterDataImageSize == DATA_BYTES)
    p->numTotalRanges = std::atoi(setting("GTSIM_CUPTI_RANGES", "1"));
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *p) {
    BEGIN(CUpti_Profiler_Host_EvaluateToGpuValues_Params, stage == DECODED && p->pHostObject)
    REQUIRE(p->pCounterDataImage == data && p->counterDataImageSize == DATA_BYTES && !p->rangeIndex)
    for (size_t i = 0; i < p->numMetrics; i++) {
        const char *given = value_in("GTSIM_CUPTI_VALUES", p->ppMetricNames[i]);
        given = given ? given : value_in("GTSIM_CUPTI_VALUES", "*");
        p->pMetricValues[i] =
            given ? std::atof(given) : 100.0 * sessions + std::strlen(p->ppMetricNames[i]);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params *p) {
    IN_SESSION(CUpti_RangeProfiler_Disable_Params, stage >= ENABLED)
    if (FILE *log = std::fopen(setting("GTSIM_CUPTI_LOG", "/dev/null"), "a")) {
        std::fprintf(log, "%d %lld %lld\n", getpid(), start_ns, now_ns());
        std::fclose(log);
    }
    return reach(OFF);
}
