// A manifest's variants.
#pragma once

#include "client/formats/manifest/package.hpp"
#include "daemon/jobs/compiler_pool.hpp"
#include "daemon/tuning/variants/family.hpp"

namespace gridtune {

class CompiledFamily final : public Family {
 public:
  /// `plugin` is the path of a package. `worker` has the GPU; it outlives this, like the others.
  CompiledFamily(Host& host, Worker& worker, std::string plugin, const DeviceModel& device,
                 const Cancellation& cancellation);

  [[nodiscard]] const Manifest& manifest() const { return package_.manifest(); }

  [[nodiscard]] const FamilyTraits& traits() const override { return traits_; }
  [[nodiscard]] Contract contract(std::size_t configuration) const override;
  [[nodiscard]] std::size_t compilers() const override { return pool_.compilers(); }
  void order(std::size_t configuration) override;
  std::optional<Built> next_built() override { return pool_.next_built(); }
  std::unique_ptr<Bench> bench(std::size_t configuration) override;

 private:
  Worker& worker_;
  std::string plugin_;
  DeviceModel device_;
  const Cancellation& cancellation_;
  std::string bytes_;
  Package package_;
  FamilyTraits traits_;
  CompilerPool pool_;
};

}  // namespace gridtune
