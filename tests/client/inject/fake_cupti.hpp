// Stands in for libcupti: the fake driver tells it what happens, and it tells its one subscriber.
#pragma once

#include <functional>
#include <string_view>

#include "client/cuda/toolkit/cupti_library.hpp"

namespace fake {

/// Runs `body` as the driver's function of this name, between its two callbacks.
CUresult driver_call(std::string_view name, const void* parameters,
                     const std::function<CUresult()>& body, const char* symbol = nullptr);
void resource_event(CUpti_CallbackId id, std::string_view cubin);
/// Within a `driver_call`. The record is kept only while kernels are traced, until a flush.
void kernel_ran(gridtune::ActivityRecord record);

}  // namespace fake
