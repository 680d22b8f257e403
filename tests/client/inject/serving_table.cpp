// gridtune-serving-table PTX TABLE writes a table that gives in_chunks blocks of 256 threads.
#include <cstdio>
#include <fstream>
#include <sstream>

#include "client/ptx/syntax/reader.hpp"
#include "tests/client/inject/proved_entry.hpp"

int main(int /*count*/, char** words) try {
  using namespace gridtune;
  std::ostringstream file;
  file << std::ifstream{words[1]}.rdbuf();
  const std::string text = file.str();
  const TableEntry entry = test::proved_entry(
      ptx::read_module(text), "in_chunks", {{1050, {1, 1 << 30}, Policy::exact(256)}}, "Fake GPU");
  return std::ofstream{words[2], std::ios::binary} << encode_table({entry}) << std::flush ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
