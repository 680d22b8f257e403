#include "tests/gpu/client/stream_manifest.hpp"

#include <nlohmann/json.hpp>

#include "tests/support/home.hpp"

namespace gridtune::test {

ServedKernel tuned_mix() {
  const Home home;
  home.json({"tune", MANIFEST});
  home.json({"stop"});
  const std::string table = home.folder() / "table";
  return ServedKernel{"mix", {.table = table.c_str()}};
}

}  // namespace gridtune::test
