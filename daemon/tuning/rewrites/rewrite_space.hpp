// The rewrites that are worth trying for one problem, as a space for the search of variants.
#pragma once

#include "client/model/parameter_space.hpp"
#include "client/model/rewrite_offer.hpp"
#include "daemon/tuning/measure/space.hpp"

namespace gridtune {

/// A rewrite, and the launch that it stands for.
struct RewriteChoice {
  Rewrite rewrite;
  Policy policy;
  Launch launch;
};

class RewriteSpace {
 public:
  /// Each of `policies` gives a launch at `size`, and the first is the fastest so far. `kernel`
  /// outlives this.
  RewriteSpace(const KernelOnDevice& kernel, const Size& size, std::vector<Policy> policies,
               RewriteOffer offer);

  [[nodiscard]] const ParameterSpace& space() const { return space_; }
  [[nodiscard]] RewriteChoice choice(std::size_t configuration) const {
    return choice_of(space_.configurations[configuration]);
  }
  /// One or two of each kind, those that gain most often first.
  [[nodiscard]] std::vector<std::size_t> likely() const;
  /// The same with an order of blocks that alternates, or that no longer does.
  [[nodiscard]] std::optional<std::size_t> in_other_order(std::size_t configuration) const;
  /// The one that only alternates.
  [[nodiscard]] std::optional<std::size_t> only_alternating() const {
    return find({.alternates = 1});
  }
  /// The same with no argument folded, if that would serve other values.
  [[nodiscard]] std::optional<std::size_t> unfolded(std::size_t configuration) const;

 private:
  /// The value of each parameter.
  struct Point {
    std::int64_t launch = 0;  ///< an index into the policies
    std::int64_t fold = 0;
    std::int64_t loop = 0;
    std::int64_t weave = 1;
    std::int64_t partners = 0;
    std::int64_t doublings = 0;  ///< of the block, by packing; if negative, it is split
    std::int64_t registers = 0;  ///< the most for a thread; 0 for the assembler's own choice
    std::int64_t alternates = 0;
  };

  void add_configurations(Configuration& begun);
  [[nodiscard]] Point point_of(const Configuration& configuration) const;
  [[nodiscard]] std::optional<std::size_t> find(const Point& point) const;
  [[nodiscard]] RewriteChoice choice_of(const Configuration& configuration) const;
  [[nodiscard]] bool is_worth_trying(const Configuration& configuration) const;
  [[nodiscard]] bool suits_registers(const Point& point, const Rewrite& rewrite) const;
  /// That an SM can hold, whatever their registers.
  [[nodiscard]] std::uint32_t most_resident(const Rewrite& rewrite) const;

  const KernelOnDevice& kernel_;
  std::vector<Policy> policies_;
  std::vector<Launch> launches_;
  RewriteOffer offer_;
  ParameterSpace space_;
};

}  // namespace gridtune
