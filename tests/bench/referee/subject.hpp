// A kernel with its data on the device, ready to launch at one size.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <gridtune/contract.hpp>

#include "application/device.hpp"

namespace referee {

using example::check;
using example::Owner;
using gridtune::Launch;

struct Subject {
  const void* function = nullptr;
  gridtune::Contract contract;  ///< completed
  gridtune::Size size;
  std::vector<Owner<void*, cudaFree>> memory;
  std::shared_ptr<void> argument_values;
  std::vector<void*> arguments;  ///< into `argument_values`

  /// CUDA takes these as mutable, and only reads them.
  [[nodiscard]] void** argument_pointers() const { return const_cast<void**>(arguments.data()); }
};

/// Gives the named kernel data like its plugin's. Throws if there is no such kernel.
Subject make_subject(const std::string& kernel, gridtune::Size size);

}  // namespace referee
