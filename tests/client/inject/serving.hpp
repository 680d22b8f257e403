// Runs a program under `gridtune run`, on the fake driver that prints its launches.
#pragma once

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "client/formats/table/table.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "tests/client/inject/proved_entry.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {

inline constexpr const char* load = "load bounds.ptx in_chunks";
inline constexpr const char* usual = "launch 33 32 0 1050";
inline const std::string as_asked = "in_chunks 33 32\n";
inline const std::string as_tuned = "in_chunks 5 256\n";
// At these sizes, the winner of another fills all SMs, and so only its proof stands in its way.
inline const std::string large_as_asked = "in_chunks 329 32\n";
inline const std::string large_as_tuned = "in_chunks 42 256\n";

inline std::string repeated(const std::string& text, int count) {
  return fmt::to_string(fmt::join(Words(count, text), ""));
}

class Serving : public testing::Test {
 protected:
  Serving() {
    home_.set("LD_LIBRARY_PATH", built("tests/serving"));
    home_.set("CUDA_VISIBLE_DEVICES", "0");
    home_.write("bounds.ptx", text_);
    // Each kernel stores 2 in place of 1.
    std::string edited = text_;
    for (std::size_t at = 0; (at = edited.find("1065353216")) != std::string::npos;) {
      edited.replace(at, 10, "1073741824");
    }
    home_.write("edited.ptx", edited);
    tune("in_chunks", {winner(1050, {1, 1 << 30}, 256)});
  }

  static TableWinner winner(Size size, SizeRange range, unsigned block) {
    return {size, range, Policy::exact(block)};
  }

  /// Returns the kernel's name in the table.
  std::string tune(const std::string& symbol, const std::vector<TableWinner>& winners,
                   const std::string& gpu = "Fake GPU") {
    const TableEntry entry = proved_entry(module_, symbol, winners, gpu);
    if (entries_.empty() || entries_.back().kernel != entry.kernel) {
      entries_.push_back({entry.kernel});
    }
    entries_.back().sections.push_back(entry.sections.front());
    home_.write("table", encode_table(entries_));
    return entries_.back().kernel;
  }

  /// Returns what the program prints. Only a log may be written to standard error.
  std::string run(Words steps) {
    steps.insert(steps.begin(), {"run", "--", program_});
    const Finished finished = home_.gridtune(steps);
    EXPECT_EQ(finished.status, 0) << finished;
    EXPECT_TRUE(logs_ || finished.err.empty()) << finished;
    log_ = finished.err;
    return finished.out;
  }

  void turn_log_on() {
    home_.set("GRIDTUNE_LOG", "1");
    logs_ = true;
  }

  Home home_;
  const std::string text_ = read_file(built("tests/serving/bounds.ptx"));
  const ptx::Module module_ = ptx::read_module(text_);
  std::vector<TableEntry> entries_;
  const std::string linked_ = built("tests/bin/gridtune-linked-program");
  std::string program_ = built("tests/bin/gridtune-opening-program");
  bool logs_ = false;
  std::string log_;
};

}  // namespace gridtune::test
