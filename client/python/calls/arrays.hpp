// From the views that a kernel is given to the arrays of its call. No CUDA calls.
#pragma once

#include <vector>

#include "client/model/call.hpp"
#include "client/ptx/launches/parameter_access.hpp"

namespace gridtune::calls {

/// Joins the views that overlap, and gives each array its offset in one allocation. Returns the
/// arrays by address.
std::vector<CallArray> join_views(std::vector<CallArray> views);

/// Of that allocation.
std::uint64_t bytes_to_hold(const std::vector<CallArray>& arrays);

/// Sets each array's role from what the builds do through the parameters that point into it.
/// `access` has one list for each build, which is empty if its code is not known.
void assign_roles(std::vector<CallArray>& arrays, const std::vector<Build>& builds,
                  const std::vector<std::vector<ptx::Access>>& access);

}  // namespace gridtune::calls
