// Queries that need only the store. If nothing matches, each throws an error that lists what
// exists.
#pragma once

#include <string>
#include <vector>

#include "db/store.hpp"

namespace gridtune {

/// Returns one page of kernels, small enough that other requests hardly wait for it.
std::vector<KernelInfo> list_kernels(const Store& store, const ListRequest& request);
Summary summarise_kernels(const Store& store, const ListRequest& request);
void require_known(const Store& store, const std::string& name);
KernelInfo find_kernel(const Store& store, const std::string& name);
bool is_served(const KernelInfo& kernel, const DeviceModel& model, const Size& size);

Shown show_result(const Store& store, const ShowRequest& request);

/// The error for a kernel that has winners, none of which is served.
Error all_suspended(const std::string& kernel);

}  // namespace gridtune
