// `gridtune inspect`. It needs no daemon and no GPU.
#include <algorithm>
#include <charconv>
#include <set>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/compile/compilation.hpp"
#include "client/cli/text/inspection.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cuda/driver.hpp"
#include "client/formats/capture/capture.hpp"
#include "client/formats/manifest/package.hpp"
#include "client/model/error.hpp"
#include "client/model/kernel_name.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/ptx/binaries/binary_file.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "client/system/files/encodings.hpp"
#include "client/system/files/mapped_file.hpp"

namespace gridtune::cli {
namespace {

class Inspection {
 public:
  explicit Inspection(std::vector<std::string> patterns)
      : wanted_{.kernels = std::move(patterns)} {}

  void add_ptx(std::string_view text) {
    const ptx::Module module = ptx::read_module(text);
    for (const ptx::Function* kernel : module.kernels()) {
      if (is_wanted(std::string{kernel->name})) {
        add(inspect_kernel(module, *kernel));
      }
    }
  }

  void add_without_ptx(const std::string& symbol, const std::string& problem) {
    if (is_wanted(symbol)) {
      add({.kernel = kernel_name(symbol).unqualified(), .symbol = symbol, .reason = problem});
    }
  }

  void add_module(const ptx::DeviceModule& module) {
    std::ranges::for_each(module.ptx.modules, [this](const std::string& text) { add_ptx(text); });
    // A cubin that was linked has no PTX of its own for the kernels of its objects.
    for (const std::string& symbol : module.kernels) {
      if (!with_ptx_.contains(symbol)) {
        add_without_ptx(symbol, module.ptx.problem);
      }
    }
  }

  std::vector<InspectedKernel> kernels(const std::string& path) && {
    if (kernels_.empty()) {
      throw has_any_
          ? Error("{} has no kernel named {}; without --kernel, all are listed", path,
                  joined(wanted_.kernels, " or "))
          : Error("{} has no CUDA kernels; a template counts only once it is instantiated", path);
    }
    return std::move(kernels_);
  }

 private:
  bool is_wanted(const std::string& symbol) {
    has_any_ = true;
    return wanted_.names(symbol);
  }

  /// Several modules of a program may have one instance of a template.
  void add(InspectedKernel kernel) {
    if (!kernel.target.empty()) {
      with_ptx_.insert(kernel.symbol);
    }
    if (seen_.emplace(kernel.symbol, kernel.reason).second) {
      kernels_.push_back(std::move(kernel));
    }
  }

  RecordSettings wanted_;
  bool has_any_ = false;
  std::set<std::string> with_ptx_;
  std::set<std::pair<std::string, std::string>> seen_;
  std::vector<InspectedKernel> kernels_;
};

/// The one that was typed, or else that of this machine's GPU.
std::optional<unsigned> architecture_to_inspect(const Arguments& arguments) {
  if (const auto& typed = arguments.architecture) {
    const std::size_t start = typed->starts_with("sm_") ? 3 : 0;
    unsigned number = 0;
    if (std::from_chars(typed->data() + start, typed->data() + typed->size(), number).ec !=
        std::errc{}) {
      throw UsageError("--arch takes an architecture such as sm_90, and not \"{}\"", *typed);
    }
    return number;
  }
  const std::vector<Gpu> gpus = list_gpus().gpus;
  return gpus.empty() ? std::nullopt : std::optional{gpus.front().model.architecture()};
}

void inspect_source(const Arguments& arguments, Inspection& inspection) {
  TypedFlags flags = arguments.compiler;
  if (const auto& typed = arguments.architecture) {
    flags.options.push_back(
        fmt::format("-arch={}{}", typed->starts_with("sm_") ? "" : "sm_", *typed));
  }
  const std::string path = absolute_path(arguments.name);
  inspection.add_ptx(compile_to_ptx(path, compiler_flags(path, flags)));
}

/// Returns false if the file is none of the kinds that hold compiled code.
bool inspect_compiled(const Arguments& arguments, Inspection& inspection) try {
  const MappedFile file{arguments.name};
  const std::string_view bytes = file.bytes();
  if (bytes.empty()) {
    throw Error("is empty");
  }
  if (ptx::is_binary(bytes)) {
    const std::optional<unsigned> architecture = architecture_to_inspect(arguments);
    std::optional<bool> any_fits;
    ptx::for_each_module(bytes, architecture, [&](const ptx::DeviceModule& module) {
      any_fits = any_fits.value_or(false) || module.fits;
      if (module.fits || !arguments.architecture) {
        inspection.add_module(module);
      }
    });
    if (arguments.architecture && any_fits == false) {
      throw Error("has no code that runs on sm_{}", *architecture);
    }
  } else if (plugin_kind(bytes) == PluginKind::capture) {
    const Archive archive{bytes};
    const Capture capture = read_capture(archive);
    capture.ptx.text.empty() ? inspection.add_without_ptx(capture.symbol, capture.ptx.problem)
                             : inspection.add_ptx(capture.ptx.text);
  } else if (ptx::looks_like_ptx(bytes) || bytes.size() > ptx::max_module_bytes) {
    inspection.add_ptx(bytes);
  } else if (source_kind(arguments.name) == SourceKind::ptx) {
    inspection.add_ptx(source_code(std::string{bytes}, arguments.name));
  } else {
    return false;
  }
  return true;
} catch (const UsageError&) {
  throw;
} catch (const Error& error) {
  throw Error("{}: {}", arguments.name, error.what());
}

Json json_of(const InspectedKernel& kernel) {
  constexpr std::array units{"thread", "warp", "block_row", "thread_within_block",
                             "thread_in_1d_launch"};
  const auto freedoms = [](const auto& proved) {
    return Json{{"any_block", proved.any_block},
                {"bounds_guard", proved.bounds_guard},
                {"any_grid", proved.any_grid}};
  };
  Json axes = Json::array();
  for (const ptx::AxisProof& axis : kernel.axes) {
    axes.push_back(axis.is_read ? freedoms(axis) : Json{});
  }
  const std::optional<ptx::Location>& at = kernel.location;
  return {{"kernel", kernel.kernel},
          {"symbol", kernel.symbol},
          {"target", kernel.target},
          {"proved", freedoms(kernel)},
          {"unit", units.at(static_cast<std::size_t>(kernel.unit))},
          {"axes", axes},
          {"reason", kernel.reason},
          {"location",
           at ? Json{{"file", at->file}, {"line", at->line}, {"ptx_line", at->ptx_line}} : Json{}}};
}

}  // namespace

Output inspect(const Arguments& arguments) {
  Inspection inspection{arguments.kernels};
  if (!inspect_compiled(arguments, inspection)) {
    inspect_source(arguments, inspection);
  }
  const std::vector<InspectedKernel> kernels = std::move(inspection).kernels(arguments.name);
  return {inspection_text(kernels), [kernels](Json& json) {
            std::ranges::transform(kernels, std::back_inserter(json["kernels"]), json_of);
          }};
}

}  // namespace gridtune::cli
