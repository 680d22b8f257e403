// Each kernel in kernels/ says in a comment what must be proved of it, and what must not. Besides
// the three freedoms, the words are the proof's unit, and x_block, x_guard and x_grid for what
// holds along x in that unit.
#include <gtest/gtest.h>

#include <filesystem>
#include <regex>
#include <set>
#include <sstream>

#include "client/ptx/proof/proof.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {
namespace {

namespace fs = std::filesystem;

/// Whether each word must be true, by kernel.
using Expectations = std::map<std::string, std::map<std::string, bool>, std::less<>>;

Expectations expectations_in(const fs::path& source) {
  const std::regex comment{"// (Proved|Not proved): (.*)"};
  const std::regex kernel{R"((?:__global__ void|\.entry) (\w+))"};
  Expectations all;
  std::map<std::string, bool> next;
  std::istringstream lines{read_file(source)};
  for (std::string line; std::getline(lines, line);) {
    if (std::smatch match; std::regex_match(line, match, comment)) {
      std::istringstream words{match[2]};
      for (std::string word; words >> word;) {
        next[word] = match[1] == "Proved";
      }
    } else if (std::regex_search(line, match, kernel)) {
      all[match[1]] = std::exchange(next, {});
    }
  }
  return all;
}

std::map<std::string, bool> facts_of(const ptx::Proof& proof) {
  const ptx::AxisProof& x = proof.axes[0];
  return {{"any_block", proof.any_block()},
          {"bounds_guard", proof.bounds_guard()},
          {"any_grid", proof.any_grid()},
          {"x_block", x.is_read && x.any_block},
          {"x_guard", x.bounds_guard || x.any_grid},
          {"x_grid", x.any_grid},
          {"warp", proof.unit == ptx::Unit::warp},
          {"block_row", proof.unit == ptx::Unit::block_row},
          {"thread_within_block", proof.unit == ptx::Unit::thread_within_block}};
}

void check_kernels(const fs::path& source, const fs::path& compiled) {
  const Expectations expectations = expectations_in(source);
  const std::string text = read_file(compiled);
  const ptx::Module module = ptx::read_module(text);
  ASSERT_EQ(module.kernels().size(), expectations.size()) << compiled;
  for (const ptx::Function* kernel : module.kernels()) {
    const ptx::Proof proof = ptx::prove(module, *kernel);
    const std::map<std::string, bool>& expected = expectations.at(std::string{kernel->name});
    EXPECT_FALSE(expected.empty()) << kernel->name;
    for (const auto& [word, holds] : expected) {
      EXPECT_EQ(facts_of(proof).at(word), holds)
          << word << " of " << kernel->name << " in " << compiled.filename() << ": "
          << (proof.obstacle ? ptx::reason_text(*proof.obstacle, module, *kernel) : "");
    }
  }
}

TEST(Proofs, AreAsEachCompiledKernelSays) {
  int modules = 0;
  for (const fs::path& compiled : fs::directory_iterator{COMPILED_KERNELS}) {
    if (compiled.extension() == ".ptx") {
      check_kernels(fs::path{KERNEL_SOURCES} / compiled.stem().replace_extension(".cu"), compiled);
      ++modules;
    }
  }
  EXPECT_GE(modules, 6);
}

TEST(Proofs, AreAsEachKernelThatIsWrittenInPtxSays) {
  check_kernels(KERNEL_SOURCES "/by_hand.ptx", KERNEL_SOURCES "/by_hand.ptx");
}

}  // namespace
}  // namespace gridtune::test
