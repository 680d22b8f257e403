// A private GRIDTUNE_HOME, whose table the test writes in the daemon's place.
#pragma once

#include <gtest/gtest.h>

#include <gridtune/gridtune.hpp>
#include <gridtune/rules.hpp>

#include "client/formats/table/table.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gridtune {

inline constexpr Contract saxpy = contract("saxpy").grid_stride();
inline constexpr gridtune_device card{"Card", 9, 0, 100, 0};

inline TableWinner winner(Size size, SizeRange range, Dim3 block) {
  return {size, range, Policy::capped(block, 2)};
}

inline TableWinner near_a_million(Dim3 block) {
  return winner(1'000'000, {500'000, 2'000'000}, block);
}

class Library : public testing::Test {
 protected:
  Library() { ::setenv("GRIDTUNE_HOME", folder_.path().c_str(), 1); }
  ~Library() override {
    for (const char* name : {"GRIDTUNE_DISABLE", "GRIDTUNE_LOG", "GRIDTUNE_REQUIRE"}) {
      ::unsetenv(name);
    }
  }

  void publish_entry(const TableEntry& entry) const {
    std::filesystem::rename(folder_.write("table.new", encode_table({entry})), table_);
  }

  void publish(std::vector<TableWinner> winners, const Contract& tuned = saxpy) const {
    const TableSection section{
        {"Card", 9, 0, 100}, contract_hash(complete(tuned)), "abc", {}, std::move(winners)};
    publish_entry({tuned.name, {section}});
  }

  static Handle open(const Contract& declared = saxpy, gridtune_options options = {}) {
    options.device = options.device != nullptr ? options.device : &card;
    return Handle{declared, options};
  }

  /// Thawing makes the next query look at the table, so no test waits for the clock.
  static Answer fresh_query(const Handle& handle, Size size) {
    handle.freeze(false);
    return handle.query(size);
  }

  ScratchFolder folder_;
  std::string table_ = folder_ / "table";
};

}  // namespace gridtune
