#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include <gridtune/plan.hpp>

#include "client/lib/application.hpp"
#include "client/lib/size_index.hpp"

namespace gridtune::client {

using Variants = std::vector<std::shared_ptr<const ServedVariant>>;

/// An immutable set of winners, laid out for lookup.
class Answers {
 public:
  /// `application` outlives this. `reason` says why there are no winners, if there are none.
  /// `variants` are the section's, for an application that was opened by name. `rewrites` are those
  /// of each winner, or none.
  Answers(const Application& application, std::vector<TableWinner> winners, Variants variants,
          std::vector<ServedRewrites> rewrites, std::string reason);
  Answers(const Answers&) = delete;
  Answers& operator=(const Answers&) = delete;

  /// A winner that the contract or the function rules out at this size yields to the default.
  Refusal answer(const Size& size, gridtune_answer& answer,
                 const ServedVariant** variant = nullptr) const;

  /// A fast `answer` for most sizes of a kernel with one axis. It returns false for the other
  /// sizes, and may then leave anything in `answer`.
  bool answer_directly(std::uint64_t x, gridtune_answer& answer) const {
    const auto& [direct_range, own_extent] = along_x_[index_.along_x().find(x)];
    if (!direct_range.axes[0].holds(x)) [[unlikely]] {
      return false;
    }
    answer = direct_range.answer;
    answer.launch.grid.x = direct_range.axes[0].blocks(x);
    answer.origin = direct_range.origins[x == own_extent ? 0 : 1];
    return true;
  }

  /// The fast `answer` for a kernel with several axes.
  bool answer_directly(const Size& size, gridtune_answer& answer) const {
    const Served& known = by_cell_[index_.cell_of(size)];
    if (known.choice == nullptr) [[unlikely]] {
      return answer_by_search(size.x, size.y, size.z, answer);
    }
    return known.answer_in_direct_range(size, answer);
  }

  [[nodiscard]] const std::vector<TableWinner>& winners() const { return winners_; }
  [[nodiscard]] const Variants& variants() const { return variants_; }
  [[nodiscard]] const std::vector<ServedRewrites>& rewrites() const { return rewrites_; }
  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  using Origins = std::array<std::uint32_t, 2>;  // at a winner's own size, and at any other

  /// A range of sizes, perhaps empty, in which a policy's answers differ only in grid and origin.
  struct DirectRange {
    std::array<PlainAxis, 3> axes;
    std::uint64_t budget = 0;
    Origins origins{};
    gridtune_answer answer{};
  };

  /// A policy and its variant. Winners with an equal choice share it, which keeps it in the cache.
  struct Choice {
    Choice(const Application& application, const ServedVariant* code, const Policy& policy,
           Origins origins);
    Refusal answer(const Size& size, bool is_own_size, gridtune_answer& answer) const;

    DirectRange direct_range;
    Plan plan;
    const ServedVariant* variant;
  };

  /// A winner, or the default.
  struct Served {
    const Choice* choice = nullptr;
    const Size* own_size = nullptr;

    bool answer_in_direct_range(const Size& size, gridtune_answer& answer) const {
      const DirectRange& direct_range = choice->direct_range;
      const auto& [x, y, z] = direct_range.axes;
      answer = direct_range.answer;
      gridtune_dim3& grid = answer.launch.grid;
      grid.x = x.blocks(size.x);
      grid.y = y.blocks(size.y);
      grid.z = z.blocks(size.z);
      answer.origin = direct_range.origins[size == *own_size ? 0 : 1];
      return x.holds(size.x) && y.holds(size.y) && z.holds(size.z) &&
             std::uint64_t{grid.x} * grid.y * grid.z <= direct_range.budget;
    }
  };

  void make_choices(const Application& application);
  /// The size comes in registers, so that the usual query need not store it.
  bool answer_by_search(std::uint64_t x, std::uint64_t y, std::uint64_t z,
                        gridtune_answer& answer) const;
  Refusal answer_with(Served winner, const Size& size, gridtune_answer& answer,
                      const ServedVariant** variant) const;

  [[nodiscard]] Served served_by(std::uint32_t winner) const {
    return {choice_of_[winner], &own_sizes_[winner]};
  }

  std::vector<TableWinner> winners_;
  Variants variants_;
  std::vector<ServedRewrites> rewrites_;
  std::deque<Choice> choices_;
  // These two vectors have an entry for each winner, and then one for the default.
  std::vector<const Choice*> choice_of_;
  std::vector<Size> own_sizes_;
  // These two vectors are copies that each save a load. An ambiguous cell has no choice or range.
  std::vector<Served> by_cell_;
  std::vector<std::pair<DirectRange, std::uint64_t>> along_x_;  // with the winner's own extent
  bool asks_default_ = false;
  SizeIndex index_;
  std::string reason_;
};

}  // namespace gridtune::client
