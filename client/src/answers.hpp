#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <gridtune/plan.hpp>

#include "application.hpp"
#include "size_index.hpp"

namespace gridtune::client {

/// An immutable set of winners, laid out for lookup.
class Answers {
 public:
  /// `application` outlives this. `reason` says why there are no winners, if there are none.
  Answers(const Application& application, std::vector<TableWinner> winners, std::string reason);
  Answers(const Answers&) = delete;
  Answers& operator=(const Answers&) = delete;

  /// A winner that the contract or the function rules out at this size yields to the default.
  Refusal answer(const Size& size, gridtune_answer& answer) const;

  /// The same for most sizes of a kernel with one axis, in a few instructions; false for the rest.
  bool answer_directly(std::uint64_t x, gridtune_answer& answer) const {
    const Stretch& stretch = stretches_[index_.along_x().find(x)];
    if (!stretch.axis.holds(x)) [[unlikely]] {
      return false;
    }
    answer = stretch.answer;
    answer.launch.grid.x = stretch.axis.blocks(x);
    answer.origin = stretch.origins[x == stretch.own_size ? 0 : 1];
    return true;
  }

  [[nodiscard]] const std::vector<TableWinner>& winners() const { return winners_; }
  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  using Origins = std::array<std::uint32_t, 2>;  // at a winner's own size, and at any other

  struct Choice {
    Size size;
    std::uint32_t strategy;
    Origins origins;
    Plan plan;

    Refusal answer(const Size& asked, gridtune_answer& answer) const;
  };

  /// Sizes whose answers differ in their grid and origin alone. There may be none.
  struct Stretch {
    PlainAxis axis;
    std::uint64_t own_size = 0;
    Origins origins{};
    gridtune_answer answer{};
  };

  [[nodiscard]] Stretch stretch_of(std::size_t interval) const;

  std::vector<TableWinner> winners_;
  std::vector<Choice> choices_;     // one for each winner, and then the default
  std::vector<Stretch> stretches_;  // one for each interval along x
  bool blocks_divide_ = false;
  SizeIndex index_;
  std::string reason_;
};

}  // namespace gridtune::client
