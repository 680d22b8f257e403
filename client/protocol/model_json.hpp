// The JSON form of the model. Sizes, grids and blocks are always three numbers.
#pragma once

#include "client/model/batch.hpp"
#include "client/model/model.hpp"
#include "client/model/parse.hpp"
#include "client/protocol/json.hpp"

namespace gridtune {

GRIDTUNE_DECLARE_JSON(Size);
GRIDTUNE_DECLARE_JSON(TypedSize);
GRIDTUNE_DECLARE_JSON(Dim3);
GRIDTUNE_DECLARE_JSON(Launch);
GRIDTUNE_DECLARE_JSON(Strategy);
GRIDTUNE_DECLARE_JSON(Policy);
GRIDTUNE_DECLARE_JSON(Contract);
GRIDTUNE_DECLARE_JSON(SizeRange);
GRIDTUNE_DECLARE_JSON(DeviceModel);
GRIDTUNE_DECLARE_JSON(FunctionInfo);
GRIDTUNE_DECLARE_JSON(ArgumentType);
GRIDTUNE_DECLARE_JSON(Variant);
GRIDTUNE_DECLARE_JSON(PluginKind);
GRIDTUNE_DECLARE_JSON(CaptureInput);
GRIDTUNE_DECLARE_JSON(ProvedContract);
GRIDTUNE_DECLARE_JSON(KernelSpec);
GRIDTUNE_DECLARE_JSON(Device);
GRIDTUNE_DECLARE_JSON(Timer);
GRIDTUNE_DECLARE_JSON(CacheMode);
GRIDTUNE_DECLARE_JSON(Target);
GRIDTUNE_DECLARE_JSON(Outcome);
GRIDTUNE_DECLARE_JSON(Measurement);
GRIDTUNE_DECLARE_JSON(Counters);
GRIDTUNE_DECLARE_JSON(Decision);
GRIDTUNE_DECLARE_JSON(Result);
GRIDTUNE_DECLARE_JSON(Failure);
GRIDTUNE_DECLARE_JSON(Part);
GRIDTUNE_DECLARE_JSON(SweepOptions);
GRIDTUNE_DECLARE_JSON(Problem);
GRIDTUNE_DECLARE_JSON(Disturbance);
GRIDTUNE_DECLARE_JSON(Flaw);
GRIDTUNE_DECLARE_JSON(Verdict);
GRIDTUNE_DECLARE_JSON(Prepared);
GRIDTUNE_DECLARE_JSON(Burst);
GRIDTUNE_DECLARE_JSON(Timing);

}  // namespace gridtune
