#include "daemon/catalog/lookups.hpp"

#include <algorithm>

#include "client/model/text.hpp"
#include "daemon/catalog/validation.hpp"

namespace gridtune {
namespace {

/// A page has this many kernels and winners together. Each is a kilobyte or two of JSON.
constexpr int page_items = 32;
/// A kernel's summary is some 200 bytes.
constexpr int kernels_per_summary = 256;

const Served& choose_device(const KernelInfo& kernel, const std::string& device) {
  std::vector<std::string> names;
  for (const Served& served : kernel.devices) {
    names.push_back(served.target.device.model.name);
    if (device.empty() || device == names.back()) {
      return served;
    }
  }
  if (kernel.suspended != 0 && names.empty()) {
    throw all_suspended(kernel.spec.name);
  }
  if (names.empty()) {
    throw Error("{0} has no results yet; run `gridtune tune {0}`", kernel.spec.name);
  }
  throw Error("{} has no results on \"{}\", only on {}", kernel.spec.name, device,
              name_list(names));
}

KernelInfo kernel_to_show(const Store& store, const ShowRequest& request) {
  if (!request.alone) {
    return find_kernel(store, request.kernel);
  }
  if (!request.size) {
    throw UsageError("\"alone\" needs a size");
  }
  std::optional<KernelInfo> kernel = store.kernel_at(request.kernel, *request.size);
  if (!kernel) {
    throw Error("{} has no winner of the size {}", request.kernel, to_text(*request.size));
  }
  return std::move(*kernel);
}

}  // namespace

std::vector<KernelInfo> list_kernels(const Store& store, const ListRequest& request) {
  std::vector<KernelInfo> kernels;
  std::size_t items = 0;
  for (const std::string& name : store.known_kernels(request.after, page_items)) {
    if (items >= page_items) {
      break;
    }
    kernels.push_back(find_kernel(store, name));
    ++items;
    for (const Served& served : kernels.back().devices) {
      items += served.winners.size();
    }
  }
  return kernels;
}

Summary summarise_kernels(const Store& store, const ListRequest& request) {
  return store.summary(request.after, kernels_per_summary);
}

Error all_suspended(const std::string& kernel) {
  return Error(
      "the winners of {0} are suspended: they are not served until `gridtune check {0}` has "
      "verified them",
      kernel);
}

void require_known(const Store& store, const std::string& name) {
  if (!store.is_known(name)) {
    throw_unknown_kernel(name, store.known_kernels());
  }
}

KernelInfo find_kernel(const Store& store, const std::string& name) {
  std::optional<KernelInfo> kernel = store.kernel(name);
  if (!kernel) {
    throw_unknown_kernel(name, store.known_kernels());
  }
  return std::move(*kernel);
}

bool is_served(const KernelInfo& kernel, const DeviceModel& model, const Size& size) {
  return std::ranges::any_of(kernel.devices, [&](const Served& served) {
    return served.target.device.model == model && served_winner(served.winners, size) != nullptr;
  });
}

Shown show_result(const Store& store, const ShowRequest& request) {
  const KernelInfo kernel = kernel_to_show(store, request);
  if (!request.alone && !request.device.empty() &&
      store.suspended_count(request.kernel, request.device) != 0 &&
      std::ranges::none_of(kernel.devices, [&](const Served& each) {
        return each.target.device.model.name == request.device;
      })) {
    throw all_suspended(request.kernel);
  }
  const Served& served = choose_device(kernel, request.device);
  const Result& result = *std::ranges::min_element(served.winners, {}, [&](const Result& winner) {
    return request.size ? size_distance(winner.size, *request.size) : -elements(winner.size);
  });
  Shown shown{kernel.spec, served, result,
              store.measurements(
                  store.served_result(request.kernel, served.target.device.model, result.size))};
  shown.spec.contract = served.contract;
  if (request.with_ptx && !result.rewritten.empty()) {
    shown.ptx = store.module(result.rewritten.front().ptx);
  }
  return shown;
}

}  // namespace gridtune
