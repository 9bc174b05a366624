#include "preload/base/phase.h"

_Atomic enum gt_phase gt_phase;
