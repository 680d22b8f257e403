// A kernel with compile-time parameters, on one device, and its sweep and check.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/model/parameter_space.hpp"
#include "daemon/tuning/launches/contract_check.hpp"
#include "daemon/tuning/launches/sweep.hpp"
#include "daemon/tuning/measure/bench.hpp"
#include "daemon/tuning/measure/space.hpp"
#include "daemon/tuning/variants/compilers.hpp"

namespace gridtune {

struct FamilyTraits {
  ParameterSpace space;
  std::size_t reference = 0;  ///< the configuration whose default launch gives the right output
  bool has_default = true;    ///< whether that is the baseline of speed too
  std::optional<std::uint32_t> evaluations;  ///< for each size, unless the user says otherwise
};

/// Configurations are indices into the space.
class Family : public Compilers {
 public:
  /// How many orders it works on at once.
  [[nodiscard]] virtual std::size_t compilers() const = 0;
  [[nodiscard]] virtual const FamilyTraits& traits() const = 0;
  /// Throws `Error` if no kernel could keep it.
  [[nodiscard]] virtual Contract contract(std::size_t configuration) const = 0;

  virtual void order(std::size_t configuration) = 0;

  /// Whatever it launches is compared with the reference's default launch.
  virtual std::unique_ptr<Bench> bench(std::size_t configuration) = 0;

  [[nodiscard]] Parameters parameters(std::size_t configuration) const {
    return values_of(traits().space.parameters, traits().space.configurations[configuration]);
  }
};

/// Opens a variant's bench. Nothing if its function can launch none of its contract's blocks.
inline std::optional<KernelOnDevice> open_variant(KernelSpec spec, Bench& bench) {
  const Target target = bench.open();
  spec.contract = target.variant.value().contract;
  return default_policy(spec.contract, target.function.max_threads)
             ? std::optional{KernelOnDevice{spec, target}}
             : std::nullopt;
}

/// As `run_sweep`, but over variants first and then over the best one's geometry. `plan.target` is
/// the reference's. A result's measurements are one for each variant.
void run_family_sweep(const SweepPlan& plan, Family& family, SweepSink& sink);

/// As `check_contract`, for the reference and a sample of the other variants.
CheckFindings check_family(const KernelSpec& spec, Family& family, const std::vector<Size>& sizes,
                           const std::function<void(const Size&, double)>& started,
                           std::span<const FailedChoice> failed);

}  // namespace gridtune
