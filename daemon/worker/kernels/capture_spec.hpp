// The kernel that a capture declares, with the launches that its PTX is proved to allow.
#pragma once

#include "client/formats/capture/capture.hpp"
#include "client/model/model.hpp"

namespace gridtune::worker {

/// What is proved holds for the arguments of every call in the capture. With no proof, the kernel
/// is named by its symbol, and its contract allows only the recorded launch.
KernelSpec capture_spec(const Capture& capture);

}  // namespace gridtune::worker
