// The launches that a captured kernel's PTX is proved to allow in place of the recorded one.
#pragma once

#include "client/formats/capture/capture.hpp"
#include "client/model/model.hpp"

namespace gridtune::worker {

/// The contract holds for the arguments of every call in the capture.
ProvedContract prove_capture(const Capture& capture);

}  // namespace gridtune::worker
