// What a proof allows in place of one launch. The worker tunes within it, and `gridtune run`
// checks each launch against it.
#pragma once

#include <gridtune/contract.hpp>

#include "client/ptx/proof/proof.hpp"

namespace gridtune::ptx {

/// What may change in a launch. Launches that agree in this share a contract, and so their winners.
struct Freedom {
  std::uint32_t dimensions = 1;
  std::array<bool, 3> axes{};            ///< those whose work is counted in threads, warps or rows
  std::array<std::uint32_t, 3> sides{};  ///< of the block; 0 for one that is free

  /// Nothing may change: the launch's size is its grid.
  static Freedom none_for(const Launch& launch);

  auto operator<=>(const Freedom&) const = default;
};

using Bounds = std::array<std::optional<Bound>, 3>;

/// Some bytes of one parameter.
struct ArgumentBytes {
  std::uint32_t parameter = 0;
  std::uint32_t offset = 0;
  std::uint32_t length = 0;

  auto operator<=>(const ArgumentBytes&) const = default;
};

/// All methods are thread-safe.
class ProvedKernel {
 public:
  /// `module` outlives this. Throws `Error` if the kernel is not in it.
  ProvedKernel(const Module& module, std::string_view symbol);

  [[nodiscard]] const Module& module() const { return module_; }
  [[nodiscard]] const Function& function() const { return kernel_; }
  [[nodiscard]] const Proof& proof() const { return proof_; }
  /// Of the kernel, and of the functions and variables that it names, in hex.
  [[nodiscard]] const std::string& code_hash() const { return code_hash_; }

  /// Returns nothing if no side of this launch is free.
  [[nodiscard]] std::optional<Freedom> freedom_of(const Launch& launch) const;
  /// What a winner for this launch is stored under: that freedom, or else none at all, if the code
  /// can at least be rewritten.
  [[nodiscard]] std::optional<Freedom> tunable_as(const Launch& launch) const;
  /// What stands in the way of a freedom.
  [[nodiscard]] std::string reason() const;

  /// For all sizes and arguments. It names winners, but only `covers` shows that one is right.
  [[nodiscard]] Contract contract(const Freedom& freedom) const;
  /// Such as "blur@3fa2c1d0". Another code or another contract has another name.
  [[nodiscard]] std::string name(const Freedom& freedom) const;

  /// The bounds depend on no other arguments than these.
  [[nodiscard]] std::vector<ArgumentBytes> bounding_arguments() const;
  /// A bound among `near` is kept if it holds, and ends at most an eighth too late.
  [[nodiscard]] Bounds bounds(Arguments arguments, const Bounds& near = {}) const;
  /// The launch's work: along each axis, the kernel's bound, or else the total.
  [[nodiscard]] Size size(const Freedom& freedom, const Launch& launch, const Bounds& bounds) const;
  /// Every launch that it allows at that size is right. Its default is `launch`.
  [[nodiscard]] Contract contract(const Freedom& freedom, const Launch& launch,
                                  const Bounds& bounds) const;
  /// Whether `other` has the effects of `launch`.
  [[nodiscard]] bool covers(const Freedom& freedom, const Launch& launch, const Bounds& bounds,
                            const Launch& other) const;
  /// Of what the proof counts along the axis.
  [[nodiscard]] std::uint64_t total(const Launch& launch, unsigned axis) const;

 private:
  [[nodiscard]] Axis counted() const;
  [[nodiscard]] gridtune_axis axis_of(const Freedom& freedom, const Launch& launch,
                                      const std::optional<Bound>& bound, unsigned axis) const;
  [[nodiscard]] bool may_change_total(unsigned axis, const std::optional<Bound>& bound,
                                      std::uint64_t from, std::uint64_t to) const;
  [[nodiscard]] bool may_change_block_alone(const Bounds& bounds) const;

  const Module& module_;
  const Function& kernel_;
  Proof proof_;
  std::string code_hash_;
  bool is_rewritable_;
};

}  // namespace gridtune::ptx
