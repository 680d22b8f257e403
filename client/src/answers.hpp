#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <gridtune/plan.hpp>

#include "application.hpp"
#include "size_index.hpp"

namespace gridtune::client {

using Variants = std::vector<std::shared_ptr<const ServedVariant>>;

/// An immutable set of winners, laid out for lookup.
class Answers {
 public:
  /// `application` outlives this. `reason` says why there are no winners, if there are none.
  /// `variants` are the section's, for an application that was opened by name.
  Answers(const Application& application, std::vector<TableWinner> winners, Variants variants,
          std::string reason);
  Answers(const Answers&) = delete;
  Answers& operator=(const Answers&) = delete;

  /// A winner that the contract or the function rules out at this size yields to the default.
  Refusal answer(const Size& size, gridtune_answer& answer,
                 const ServedVariant** variant = nullptr) const;

  /// The same for most sizes of a kernel with one axis, in a few instructions; false for the rest,
  /// which may leave anything in `answer`.
  bool answer_directly(std::uint64_t x, gridtune_answer& answer) const {
    const Stretch& stretch = along_x_[index_.along_x().find(x)];
    if (!stretch.axes[0].holds(x)) [[unlikely]] {
      return false;
    }
    answer = stretch.answer;
    answer.launch.grid.x = stretch.axes[0].blocks(x);
    answer.origin = stretch.origins[x == stretch.own_size.x ? 0 : 1];
    return true;
  }

  /// And of a kernel with several.
  bool answer_directly(const Size& size, gridtune_answer& answer) const {
    const std::uint32_t owner = index_.owner(index_.cell_of(size));
    if (owner == SizeIndex::contested) [[unlikely]] {
      return false;
    }
    const Stretch& stretch = choices_[owner].stretch;
    const auto& [x, y, z] = stretch.axes;
    answer = stretch.answer;
    gridtune_dim3& grid = answer.launch.grid;
    grid.x = x.blocks(size.x);
    grid.y = y.blocks(size.y);
    grid.z = z.blocks(size.z);
    answer.origin = stretch.origins[size == stretch.own_size ? 0 : 1];
    return x.holds(size.x) && y.holds(size.y) && z.holds(size.z) &&
           std::uint64_t{grid.x} * grid.y * grid.z <= stretch.budget;
  }

  [[nodiscard]] const std::vector<TableWinner>& winners() const { return winners_; }
  [[nodiscard]] const Variants& variants() const { return variants_; }
  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  using Origins = std::array<std::uint32_t, 2>;  // at a winner's own size, and at any other

  /// The sizes at which a policy's answers differ in their grid and origin alone, if there are any.
  struct Stretch {
    std::array<PlainAxis, 3> axes;
    std::uint64_t budget = 0;
    Size own_size;
    Origins origins{};
    gridtune_answer answer{};
  };

  struct Choice {
    Choice(const Application& application, const ServedVariant* code, const Policy& policy,
           const Size& own_size, Origins origins);
    Refusal answer(const Size& size, gridtune_answer& answer) const;

    Stretch stretch;
    Plan plan;
    const ServedVariant* variant;
  };

  std::vector<TableWinner> winners_;
  Variants variants_;
  std::vector<Choice> choices_;  // one for each winner, and then the default
  std::vector<Stretch>
      along_x_;  // a copy for each interval, which saves a kernel of one axis a load
  bool asks_default_ = false;
  SizeIndex index_;
  std::string reason_;
};

}  // namespace gridtune::client
