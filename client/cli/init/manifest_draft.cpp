#include "client/cli/init/manifest_draft.hpp"

#include <algorithm>
#include <array>

#include "client/cli/init/kernel_traits.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/formats/manifest/source_text.hpp"
#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"

namespace gridtune::cli {
namespace {

/// Quotes text for TOML, which accepts JSON's strings.
std::string quoted(const std::string& text) { return dump(text); }

class Draft {
 public:
  explicit Draft(Signature kernel) : kernel_(std::move(kernel)) {
    for (std::size_t i = 0; i < kernel_.parameters.size(); ++i) {
      SignatureParameter& parameter = kernel_.parameters[i];
      parameter.name = parameter.name.empty() ? fmt::format("argument_{}", i + 1) : parameter.name;
      // In PTX, an address is a 64-bit integer. The last is taken for the size, failing another.
      const bool is_last = i + 1 == kernel_.parameters.size();
      if (parameter.spelling == "int64" && kernel_.body.empty() && !is_last && !knows_pointers()) {
        parameter.type.reset();
        untyped_.push_back(i);
      }
    }
    for (const std::size_t i : untyped_) {
      kernel_.parameters[i].is_pointer = true;
    }
    traits_ = traits_of(kernel_);
    constexpr std::array usual{"width", "height", "depth"};
    for (const std::string& extent : traits_.extents) {
      const bool usable = !extent.empty() && extent != "i" && !extent.starts_with("argument_") &&
                          !extent.starts_with("block_") && !extent.starts_with("grid_") &&
                          std::ranges::count(axes_, extent) == 0;
      axes_.push_back(usable ? extent
                             : (traits_.extents.size() == 1 ? "n" : usual.at(axes_.size())));
    }
  }

  [[nodiscard]] std::string text(const std::string& source) const {
    return fmt::format(
        "# Guessed from the kernel's text: look it over. docs/manifests.md has every key.\n"
        "source = {}\n{}"
        "# options = [\"--use_fast_math\"]\n# include = [\"../common\"]\n\n"
        "# What the numbers of a size are called, and the sizes worth tuning. A list will do "
        "too.\n{}\n"
        "# A pointer has a role (in, out, inout or scratch) and a length. It is filled at random,\n"
        "# unless it has a `fill` (a number, or an expression of i), a `range` or a `file`.\n"
        "arguments = [\n{}]\n\n{}\n{}",
        quoted(source), kernel_lines(), size_lines(), argument_lines(), contract_lines(),
        parameter_lines());
  }

 private:
  [[nodiscard]] bool knows_pointers() const {
    return std::ranges::any_of(kernel_.parameters, &SignatureParameter::is_pointer);
  }

  static bool is_type(const SignatureParameter& parameter) {
    return parameter.spelling == "class" || parameter.spelling == "typename";
  }

  [[nodiscard]] std::string kernel_lines() const {
    std::vector<std::string> arguments;
    arguments.reserve(kernel_.template_parameters.size());
    for (const SignatureParameter& parameter : kernel_.template_parameters) {
      arguments.push_back(is_type(parameter) ? "float" : parameter.name);
    }
    const std::string plain = demangled(kernel_.name);
    const std::string brief = plain.substr(0, plain.find_first_of("(<"));
    return fmt::format(
        "kernel = {}\n{}",
        quoted(kernel_.name + (arguments.empty() ? "" : "<" + joined(arguments) + ">")),
        plain == kernel_.name ? "" : "name = " + quoted(brief.substr(brief.rfind(' ') + 1)) + "\n");
  }

  [[nodiscard]] std::string size_lines() const {
    constexpr std::array ranges{R"(from = "2^10", to = "2^24")",
                                R"(from = "256x256", to = "4096x4096")",
                                R"(from = "64x64x64", to = "256x256x256")"};
    std::vector<std::string> axes;
    axes.reserve(axes_.size());
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      axes.push_back(fmt::format("{{ name = {}{}{} }}", quoted(axes_[axis]),
                                 traits_.strides.at(axis) ? ", grid_stride = true" : "",
                                 traits_.extents[axis].empty() ? ", block_divides = true" : ""));
    }
    return fmt::format("axes = [{}]\nsizes = {{ {} }}\n", joined(axes),
                       ranges.at(axes_.size() - 1));
  }

  [[nodiscard]] std::string argument_lines() const {
    std::string lines;
    for (const SignatureParameter& parameter : kernel_.parameters) {
      const auto axis =
          std::ranges::find(traits_.extents, parameter.name) - traits_.extents.begin();
      const ElementType type = parameter.type.value_or(find_type("float").value());
      std::string rest;
      std::string remark = parameter.type ? "" : "check the type";
      if (parameter.is_pointer) {
        rest = fmt::format("role = \"{}\", length = {}", role_of(kernel_, parameter),
                           quoted(joined(axes_, " * ")));
      } else if (std::cmp_less(axis, axes_.size())) {
        rest = "value = " + quoted(axes_[static_cast<std::size_t>(axis)]);
      } else {
        const std::string lanes =
            joined(std::vector<std::string>(type.lanes, type.is_real() ? "0.5" : "1"));
        rest = "value = " + (type.lanes > 1 ? "[" + lanes + "]" : lanes);
        remark = !parameter.type ? "check the type; a struct has `fields`"
                                 : (type.is_real() ? "" : "check the value");
      }
      lines += fmt::format("  {{ name = {}, type = \"{}\", {} }},{}\n", quoted(parameter.name),
                           type.name, rest, remark.empty() ? "" : "  # " + remark);
    }
    return lines;
  }

  [[nodiscard]] std::string index_line() const {
    const auto extent =
        std::ranges::find(kernel_.parameters, traits_.extents.front(), &SignatureParameter::name);
    const auto declared = extent != kernel_.parameters.end() ? extent->type : std::nullopt;
    const std::string type = declared ? declared->name : "int32";
    return type.ends_with("32") ? "index = " + quoted(type) + "\n" : "";
  }

  [[nodiscard]] std::string contract_lines() const {
    return fmt::format(
        "# What the kernel promises. No launch outside this is tried or served.\n[contract]\n{}"
        "{}shared_bytes = \"4 * block_threads\"\n{}powers_of_two = true\n"
        "# threads = [32, 1024]\n# default_block = 256  # what your program launches today\n",
        index_line(), traits_.has_dynamic_shared ? "" : "# ", traits_.cooperates ? "" : "# ");
  }

  [[nodiscard]] std::string parameter_lines() const {
    std::string lines;
    for (const SignatureParameter& parameter : kernel_.template_parameters) {
      if (!is_type(parameter)) {
        lines += fmt::format("{} = {}  # check the values\n", parameter.name,
                             parameter.spelling == "bool" ? "[false, true]" : "[1]");
      }
    }
    return "# Macros or template arguments to tune. The first value is the default.\n" +
           (lines.empty() ? "# [parameters]\n# UNROLL = [1, 2, 4]\n" : "[parameters]\n" + lines);
  }

  Signature kernel_;
  std::vector<std::size_t> untyped_;
  KernelTraits traits_;
  std::vector<std::string> axes_;
};

}  // namespace

std::string draft_manifest(const Signature& kernel, const std::string& source) {
  return Draft{kernel}.text(source);
}

}  // namespace gridtune::cli
