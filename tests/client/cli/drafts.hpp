// Compiles a source, and drafts manifests for its kernels as `gridtune init` does.
#pragma once

#include "client/cli/init/draft.hpp"
#include "client/cuda/nvcc/nvcc.hpp"
#include "client/formats/manifest/blanks.hpp"
#include "tests/client/formats/packed.hpp"

namespace gridtune::cli {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Drafts : public Packed {
 protected:
  void SetUp() override {
    if (nvcc_path().empty()) {
      GTEST_SKIP() << "no nvcc";
    }
  }

  void compile(const std::string& code, const std::optional<std::string>& wanted = {},
               const std::string& name = "k.cu") {
    const std::string index =
        name == "k.cu" ? "#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)\n" : "";
    request_ = {folder_.write(name, index + code), folder_ / "k.toml"};
    source_ = compile_source(request_.source, {}, wanted);
  }

  const std::string& drafted(const std::string& kernel) {
    draft_ = draft_manifest(source_, find_kernel(source_.kernels, kernel), request_);
    return draft_.text;
  }

  /// The draft must be one that `tune` accepts.
  const Manifest& accepted(const std::string& kernel) { return packed(drafted(kernel)).manifest(); }

  std::vector<std::string> blanks(const std::string& kernel) {
    std::vector<std::string> keys;
    std::ranges::transform(find_blanks(drafted(kernel), "k.toml"), std::back_inserter(keys),
                           &Blank::key);
    return keys;
  }

  static std::vector<std::string> described(const std::vector<Argument>& arguments) {
    constexpr std::array roles{"in", "out", "inout", "scratch"};
    std::vector<std::string> all;
    all.reserve(arguments.size());
    for (const Argument& each : arguments) {
      all.push_back(fmt::format("{} {} {}", each.type.name, each.role ? roles.at(*each.role) : "=",
                                each.role ? each.length->text() : each.lanes.at(0).text()));
    }
    return all;
  }

  DraftRequest request_;
  CompiledSource source_;
  Draft draft_;
};

}  // namespace gridtune::cli
