// A manifest, a T1 file, a file that one of them names, or what a draft is made from. The first
// byte says which.
#include "client/formats/manifest/manifest.hpp"

#include "client/cli/init/draft.hpp"
#include "client/cli/init/host/launch_sites.hpp"
#include "client/formats/manifest/data_file.hpp"
#include "client/model/error.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "client/system/files/encodings.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace gridtune::fuzz {
namespace {

void run(std::string_view bytes) try {
  if (bytes.starts_with('\x93')) {
    require(read_data_file(std::string{bytes}, find_type("half").value()).size() % 2 == 0,
            "data is whole elements");
    return;
  }
  const std::string text = plain_text(std::string{bytes}, "k");
  if (bytes.starts_with('/')) {
    cli::HostValues values;
    cli::find_launch_sites(text, "_Z1ki", std::array{cli::Field{}}, values, {});
  } else if (bytes.starts_with('.')) {
    cli::CompiledSource source{SourceKind::ptx, text};
    source.kernels = signatures_in(ptx::read_module(text));
    for (const Signature& kernel : source.kernels) {
      const cli::Draft draft = cli::draft_manifest(source, kernel, {"/k.ptx", "/k.toml"});
      require(!draft.text.empty(), "any kernel has a draft");
    }
  } else {
    const Manifest manifest =
        bytes.starts_with('{') ? read_t1_file(text, "k") : read_toml_manifest(text, "k");
    require(contract_problem(manifest.contract(manifest.reference)) == nullptr,
            "a contract can be kept");
  }
} catch (const Error& error) {
  require(*error.what() != '\0', "an error says something");
}

}  // namespace
}  // namespace gridtune::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gridtune::fuzz::run(gridtune::fuzz::text_of(data, size));
  return 0;
}
