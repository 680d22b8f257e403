// What gridtune-fake-worker makes of a real manifest. A variant's time is in proportion to its
// parameter COST. Its parameter KIND may be "broken", "wrong", "wrong_when_small" or "crash",
// or "inexact", which is wrong under a tolerance of zero.
#pragma once

#include <filesystem>
#include <fstream>

#include "client/formats/manifest/package.hpp"
#include "client/model/error.hpp"
#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"
#include "client/protocol/hex.hpp"
#include "client/protocol/worker_messages.hpp"
#include "tests/support/fake_plugin.hpp"
#include "tests/support/process.hpp"

namespace gridtune::test {

class FakeVariant {
 public:
  explicit FakeVariant(const WorkerRequest& request)
      : request_(request),
        bytes_(read_file(request.plugin)),
        package_(bytes_),
        configuration_(configuration_of(manifest().parameters, request.parameters)
                           .value_or(manifest().reference)),
        values_(values_of(manifest().parameters, configuration_)) {}

  [[nodiscard]] KernelSpec spec() const { return package_.spec(); }

  /// Each compilation adds a line to the file "compiled" beside the cache.
  [[nodiscard]] Compiled compile() const {
    if (request_.command == WorkerCommand::compile) {
      std::ofstream{std::filesystem::path{request_.cache}.replace_filename("compiled"),
                    std::ios::app}
          << to_hex(cubin()) + '\n';
    }
    if (is("broken")) {
      throw Error("it does not compile: as it was meant not to");
    }
    return {to_hex(cubin())};
  }

  [[nodiscard]] FakeKernel kernel() const {
    FakeKernel made{manifest().name, manifest().contract(configuration_)};
    made.slowness = values_.contains("COST") ? Value::of(values_.at("COST")).real() : 1;
    made.mischief_at = Moment::other_launches;
    if (is("wrong") || (is("inexact") && manifest().relative_tolerance == 0) ||
        (is("wrong_when_small") && elements(request_.problem.size) < 5000 &&
         elements(request_.problem.size) > 1000)) {
      made.mischief = Mischief::wrong_output;
    } else if (is("crash")) {
      made.mischief = Mischief::fault;
    }
    return made;
  }

  [[nodiscard]] Variant variant(const FunctionInfo& function) const {
    Variant made{values_, manifest().contract(configuration_), hash_text(hash_bytes(cubin())),
                 function};
    std::ranges::transform(manifest().arguments, std::back_inserter(made.arguments),
                           &Argument::passed_type);
    return made;
  }

 private:
  [[nodiscard]] const Manifest& manifest() const { return package_.manifest(); }
  [[nodiscard]] std::string cubin() const {
    return "cubin of " + package_.recipe(configuration_).prelude;
  }
  [[nodiscard]] bool is(const std::string& kind) const {
    return values_.contains("KIND") && values_.at("KIND") == ParameterValue{kind};
  }

  const WorkerRequest& request_;
  std::string bytes_;
  Package package_;
  Configuration configuration_;
  Parameters values_;
};

}  // namespace gridtune::test
