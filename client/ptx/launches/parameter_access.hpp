// Whether a kernel reads or writes through each of its parameters. This needs no proof, so it also
// holds for kernels whose threads cooperate.
#pragma once

#include <vector>

#include "client/ptx/syntax/module.hpp"

namespace gridtune::ptx {

struct Access {
  bool reads = false;
  bool writes = false;

  bool operator==(const Access&) const = default;
};

/// One for each parameter. A value that is stored, passed to a function or used in a way that is
/// not understood counts as read and written.
std::vector<Access> parameter_access(const Function& kernel);

}  // namespace gridtune::ptx
