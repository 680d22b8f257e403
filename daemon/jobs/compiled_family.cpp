#include "daemon/jobs/compiled_family.hpp"

#include <fmt/format.h>

#include <cmath>

#include "client/system/files/whole_file.hpp"

namespace gridtune {
namespace {

FamilyTraits traits_of(const Manifest& manifest) {
  FamilyTraits traits{enumerate_space(manifest), 0, manifest.has_default, manifest.evaluations};
  traits.reference = traits.space.find(manifest.reference).value();
  if (manifest.share_to_evaluate) {
    const auto all = static_cast<double>(traits.space.configurations.size());
    traits.evaluations = static_cast<std::uint32_t>(std::ceil(*manifest.share_to_evaluate * all));
  }
  return traits;
}

}  // namespace

CompiledFamily::CompiledFamily(Host& host, Worker& worker, std::string plugin,
                               const DeviceModel& device, const Cancellation& cancellation)
    : worker_(worker),
      plugin_(std::move(plugin)),
      device_(device),
      cancellation_(cancellation),
      bytes_(OpenFile{plugin_}.read(SIZE_MAX)),
      package_(bytes_),
      traits_(traits_of(package_.manifest())),
      pool_(host, cancellation) {}

Contract CompiledFamily::contract(std::size_t configuration) const {
  return manifest().contract(traits_.space.configurations[configuration]);
}

void CompiledFamily::order(std::size_t configuration) {
  const Recipe recipe = package_.recipe(traits_.space.configurations[configuration]);
  const std::string key =
      fmt::format("{}\n{}\n{}", recipe.prelude, recipe.kernel, fmt::join(recipe.options, "\n"));
  pool_.order(configuration, key, {plugin_, device_, parameters(configuration)});
}

std::unique_ptr<Bench> CompiledFamily::bench(std::size_t configuration) {
  return worker_.bench(plugin_, manifest().name, parameters(configuration), cancellation_);
}

}  // namespace gridtune
