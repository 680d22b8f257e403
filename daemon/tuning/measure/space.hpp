// The launches that a contract allows for one size on one device.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include <gridtune/plan.hpp>

#include "client/model/model.hpp"

namespace gridtune {

/// A kernel on a device: what turns a policy into a launch.
class KernelOnDevice {
 public:
  /// Throws `Error` if the function can launch none of the contract's blocks.
  KernelOnDevice(KernelSpec kernel, Target target);

  [[nodiscard]] const KernelSpec& spec() const { return kernel_; }
  [[nodiscard]] const Contract& contract() const { return kernel_.contract; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Policy& default_policy() const { return default_; }
  [[nodiscard]] const std::vector<Dim3>& blocks() const { return blocks_; }

  Refusal plan(const Policy& policy, const Size& size, Launch& launch) const;
  /// Nothing if the policy is refused at this size, or there is no work.
  [[nodiscard]] std::optional<Launch> launch(const Policy& policy, const Size& size) const;

  /// How many of the launch's blocks one SM holds at a time.
  [[nodiscard]] std::uint32_t resident_blocks(const Launch& launch) const;
  /// The share of an SM's threads that those blocks fill.
  [[nodiscard]] double occupancy(const Launch& launch) const;

 private:
  KernelSpec kernel_;
  Target target_;
  Policy default_;
  std::vector<Dim3> blocks_;
};

/// One launch. At a small size, `exact` and a generous cap give the same one.
struct Candidate {
  Launch launch;
  std::vector<Policy> policies;  ///< never empty
};

/// Each distinct launch once, the default's first. `extra` policies join where they are legal.
/// The default must be legal at `size`.
std::vector<Candidate> enumerate_candidates(const KernelOnDevice& kernel, const Size& size,
                                            std::span<const Policy> extra);

}  // namespace gridtune
