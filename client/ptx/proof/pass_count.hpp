// Decides the tests that steer a stride loop, for a thread that has a given number of items.
#pragma once

#include "client/ptx/proof/closed_forms.hpp"

namespace gridtune::ptx {

/// The test that ends a stride loop: a thread has an item as long as `slack` is positive for it.
struct LoopBound {
  Value condition = zero;  ///< that the thread has a first item
  Value left = zero;       ///< the sides of that comparison
  Value right = zero;
  Type type;
  Value slack = zero;
  std::int64_t scale = 0;  ///< what the slack loses from one index to the next

  /// Returns nothing unless `test` compares a multiple of the index with what stays fixed in
  /// `loop`.
  static std::optional<LoopBound> of(ClosedForms& closed, Value test, std::uint32_t loop);
};

/// Code that rounds a count up by its remainder is settled only once that is known to be zero or
/// not.
enum class Slack : std::uint8_t { any, whole_strides, partial_last_stride };

/// With a stride of D = scale * total, a thread has `items` items if its slack lies above
/// (items - 1) * D, and at most at items * D. That settles the tests, whatever D is.
class PassCount {
 public:
  PassCount(ClosedForms& closed, const LoopBound& bound, std::int64_t items, Slack slack)
      : closed_(closed), values_(closed.values), bound_(bound), items_(items), slack_(slack) {}

  void set_counter(Value counter, std::int64_t passes);
  /// A closed form with the counters put in, and all that is then settled replaced by numbers.
  Value operator()(Value value);

 private:
  /// strides * D + rest
  struct Linear {
    std::int64_t strides = 0;
    std::int64_t rest = 0;
  };
  struct Span {
    std::optional<Linear> low;
    std::optional<Linear> high;
  };

  Span span_of(Value value, unsigned bits);
  Span span_of_comparison(Type type, Value left, Value right);
  Value settle(Value value, const Terms& operands);

  ClosedForms& closed_;
  Values& values_;
  const LoopBound& bound_;
  std::int64_t items_;
  Slack slack_;
  Values::Memo counters_;
  Values::Memo memo_;
};

}  // namespace gridtune::ptx
