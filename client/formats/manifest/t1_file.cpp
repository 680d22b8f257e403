// T1, the input format that Kernel Tuner and KTT share, in the dialects of both.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "client/formats/manifest/manifest.hpp"
#include "client/formats/manifest/source_text.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"

namespace gridtune {
namespace {

using namespace std::string_literals;

constexpr std::array axis_letters{"X", "Y", "Z"};
constexpr std::array block_size_names{"block_size_x", "block_size_y", "block_size_z"};
constexpr std::array grid_names{"grid_size_x", "grid_size_y", "grid_size_z"};

/// A view of one JSON value, and the keys that lead to it.
struct Field {
  const Json* json;
  Place place;

  [[noreturn]] void refuse(std::string_view why) const { throw Error("{}: {}", place, why); }

  /// Null counts as missing.
  [[nodiscard]] std::optional<Field> find(const std::string& key) const {
    if (!json->is_object()) {
      refuse("expected an object");
    }
    const auto found = json->find(key);
    return found == json->end() || found->is_null()
               ? std::nullopt
               : std::optional{Field{&*found, place + ": " + key}};
  }

  [[nodiscard]] Field at(const std::string& key) const {
    std::optional<Field> found = find(key);
    if (!found) {
      refuse(fmt::format("the key \"{}\" is missing", key));
    }
    return std::move(*found);
  }

  /// A value that is no list counts as a list of one.
  [[nodiscard]] std::vector<Field> list(const std::string& key) const {
    const auto found = find(key);
    if (found && !found->json->is_array()) {
      return {*found};
    }
    std::vector<Field> items;
    for (std::size_t i = 0; found && i < found->json->size(); ++i) {
      items.push_back({&(*found->json)[i], fmt::format("{}[{}]", found->place, i)});
    }
    return items;
  }

  [[nodiscard]] std::string text() const {
    if (!json->is_string()) {
      refuse("expected text");
    }
    return json->get<std::string>();
  }

  [[nodiscard]] std::string text_of(const std::string& key, const char* usual) const {
    const auto found = find(key);
    return found ? found->text() : usual;
  }

  /// Compares without regard to case.
  [[nodiscard]] bool says(const std::string& key, std::string_view word) const {
    const auto found = find(key);
    return found && found->source().size() == word.size() && has_ending(found->source(), word);
  }

  /// A number is an expression too.
  [[nodiscard]] std::string source() const { return json->is_string() ? text() : dump(*json); }
  [[nodiscard]] Expression expression(std::span<const std::string> names = {}) const {
    return {source(), names, place};
  }
};

/// The value that the field spells, as 64, "64", "2**6" and [64] all do.
std::optional<Value> spelt_value(const Field& field) try {
  Value value = field.expression().evaluate({});
  if (!value.is_list()) {
    return value;
  }
  return value.list().size() == 1 ? std::optional{value.list().front()} : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

/// Values that are texts match as they are written, and others by what they mean.
std::optional<std::uint32_t> index_of(const Field& wanted,
                                      const std::vector<ParameterValue>& allowed) {
  auto found = std::ranges::find(allowed, ParameterValue{wanted.source()});
  if (const auto spelt = spelt_value(wanted); spelt && found == allowed.end()) {
    found = std::ranges::find(allowed, *spelt, &Value::of);
  }
  return found != allowed.end() ? std::optional<std::uint32_t>{found - allowed.begin()}
                                : std::nullopt;
}

class T1Reader {
 public:
  explicit T1Reader(const Field& root) : root_(root), kernel_(root.at("KernelSpecification")) {}

  Manifest read() {
    read_code();
    read_space(root_.at("ConfigurationSpace"));
    made_.contract_place = kernel_.place;
    const Field local = kernel_.at("LocalSize");
    for (const char* letter : axis_letters) {
      const auto side = local.find(letter);
      made_.block.push_back(side ? side->expression(names_) : term("1", local));
    }
    kernel_.find("ProblemSize") ? read_problem_size() : read_global_size();
    made_.sizes = {made_.range.min};
    for (unsigned axis = 0; axis < made_.fixed.dimensions; ++axis) {
      // Such a kernel may have its size compiled in.
      made_.fixed.axes[axis].min_size = made_.fixed.axes[axis].max_size = made_.range.min[axis];
    }
    if (const auto shared = kernel_.find("SharedMemory")) {
      made_.shared_bytes = shared->expression(names_);
    }
    std::ranges::for_each(kernel_.list("Arguments"), [this](auto& each) { add_argument(each); });
    std::ranges::for_each(kernel_.list("ReferenceArguments"), [this](auto& each) { expect(each); });
    std::ranges::for_each(root_.list("Budget"), [this](auto& each) { read_budget(each); });
    return std::move(made_);
  }

 private:
  [[nodiscard]] Expression term(const std::string& text, const Field& origin) const {
    return {text, names_, origin.place};
  }

  void fault(const Field& field, std::string_view why) {
    made_.faults.push_back(fmt::format("{}: {}", field.place, why));
  }

  void allow_only(const Field& object, const std::string& key,
                  std::initializer_list<std::string_view> words) {
    const auto found = object.find(key);
    if (found && std::ranges::none_of(words, [&](auto word) { return object.says(key, word); })) {
      fault(*found, fmt::format("{} is none of {}", found->source(), fmt::join(words, ", ")));
    }
  }

  void read_code() {
    if (const Field language = kernel_.at("Language"); !kernel_.says("Language", "CUDA")) {
      language.refuse(fmt::format("{} is not supported, only CUDA", language.text()));
    }
    made_.kernel = kernel_.at("KernelName").text();
    made_.kernel_place = kernel_.at("KernelName").place;
    made_.name = made_.kernel.substr(0, made_.kernel.find_first_of("< "));
    std::vector<std::string> types;
    std::ranges::transform(kernel_.list("KernelTypeNames"), std::back_inserter(types),
                           &Field::source);
    if (!types.empty() && made_.kernel == made_.name) {
      made_.kernel += fmt::format("<{}>", fmt::join(types, ", "));
    }
    made_.source = kernel_.at("KernelFile").text();
    made_.source_place = kernel_.at("KernelFile").place;
    if (made_.source.ends_with(".py") || made_.source.ends_with(".hip")) {
      kernel_.at("KernelFile").refuse("Python and HIP are not supported, only CUDA");
    }
    std::vector<std::string> options;
    std::ranges::transform(kernel_.list("CompilerOptions"), std::back_inserter(options),
                           &Field::text);
    made_.add_options(options, kernel_.place + ": CompilerOptions");
  }

  void read_space(const Field& space) {
    Configuration defaults;
    for (const Field& parameter : space.list("TuningParameters")) {
      const Value given = parameter.at("Values").expression().evaluate({});
      const Value::List values = given.is_list() ? given.list() : Value::List{given};
      made_.add_parameter(parameter.at("Name").text(), values, parameter.place);
      check_type(parameter, values);
      defaults.push_back(default_of(parameter, values.front()));
    }
    names_ = made_.names(Scope::parameters);
    for (const Field& condition : space.list("Conditions")) {
      made_.restrictions.push_back(condition.at("Expression").expression(names_));
    }
    made_.has_default =
        choose_reference(made_, defaults, space.place + ": Conditions") && made_.has_default;
  }

  void check_type(const Field& parameter, const Value::List& values) {
    const bool is_unsigned = parameter.says("Type", "uint");
    for (const Value& value : values) {
      if ((is_unsigned || parameter.says("Type", "int")) && value.is_number() &&
          (value.real() != std::trunc(value.real()) || (is_unsigned && value.real() < 0))) {
        fault(parameter.at("Values"),
              fmt::format("{} does not fit in the type {}", to_text(value.parameter()),
                          parameter.at("Type").source()));
        return;
      }
    }
  }

  /// The default of the parameter that was added last. Published files have defaults that are not
  /// among the values, which count as missing.
  std::uint32_t default_of(const Field& parameter, const Value& first) {
    const std::vector<ParameterValue>& allowed = made_.parameters.back().values;
    const auto named = parameter.find("Default");
    const auto found = named ? index_of(*named, allowed) : std::nullopt;
    made_.has_default = made_.has_default && (found || allowed.size() == 1);
    if (!named) {
      return std::ranges::find(allowed, first, &Value::of) - allowed.begin();
    }
    if (!found && allowed.size() > 1 && first.is_number() && !named->source().empty() &&
        !spelt_value(*named).value_or(Value{""s}).is_number()) {
      fault(*named, fmt::format("{} is not a number", named->source()));
    }
    return found.value_or(0);
  }

  /// Kernel Tuner's dialect, which ignores GlobalSize.
  void read_problem_size() {
    const std::vector<Field> extents = kernel_.list("ProblemSize");
    if (extents.empty() || extents.size() > 3) {
      kernel_.at("ProblemSize").refuse("expected one to three numbers");
    }
    made_.fixed.dimensions = extents.size();
    for (unsigned axis = 0; axis < extents.size(); ++axis) {
      const Field& extent = extents[axis];
      const std::uint64_t n = extent.expression(made_.names(Scope::data))
                                  .count(made_.values(made_.reference), 1, max_extent);
      made_.range.min[axis] = made_.range.max[axis] = n;
      std::string divisor;
      for (const Field& factor : kernel_.list(std::string{"GridDiv"} + axis_letters.at(axis))) {
        divisor += fmt::format("{}int({})", divisor.empty() ? "" : " * ",
                               factor.expression(names_).text());
      }
      divisor = divisor.empty() ? made_.block[axis].text() : divisor;
      made_.fixed.axes[axis].mapping = GRIDTUNE_PER_BLOCK;
      made_.axes.at(axis).items = term(divisor, extent);
      made_.computed_macros.emplace_back(grid_names.at(axis),
                                         term(fmt::format("ceil_div({}, {})", n, divisor), extent));
    }
    for (unsigned axis = 0; axis < 3; ++axis) {
      made_.computed_macros.emplace_back(block_size_names.at(axis), made_.block[axis]);
    }
    made_.unit_macros.assign(grid_names.begin() + extents.size(), grid_names.end());
    made_.definitions.emplace_back("kernel_tuner", "1");
  }

  /// KTT's dialect. It has no problem size, so the one size is 1.
  void read_global_size() {
    const Field global = kernel_.at("GlobalSize");
    allow_only(kernel_, "GlobalSizeType", {"CUDA", "OpenCL", "Vulkan"});
    const bool in_threads = kernel_.says("GlobalSizeType", "OpenCL");
    for (unsigned axis = 0; axis < 3; ++axis) {
      made_.fixed.axes[axis].mapping = GRIDTUNE_UNMAPPED;
      const auto side = global.find(axis_letters.at(axis));
      if (side && side->source() != "1") {
        made_.fixed.dimensions = axis + 1;
        const std::string given = side->expression(names_).text();
        made_.axes.at(axis).items =
            term(in_threads ? fmt::format("ceil_div(int({}), {})", given, made_.block[axis].text())
                            : fmt::format("int({})", given),
                 *side);
      }
    }
  }

  /// Here a parameter's name stands for the list of its values.
  [[nodiscard]] Expression length_of(const Field& size) const {
    std::vector<std::string> names{"ProblemSize"};
    Value::List extents;
    for (unsigned axis = 0; axis < made_.fixed.dimensions; ++axis) {
      extents.emplace_back(static_cast<std::int64_t>(made_.range.min[axis]));
    }
    Value::List values{Value{extents}};
    for (const Parameter& parameter : made_.parameters) {
      Value::List all;
      std::ranges::transform(parameter.values, std::back_inserter(all), &Value::of);
      names.push_back(parameter.name);
      values.emplace_back(std::move(all));
    }
    return {std::trunc(size.expression(names).real(values)), size.place};
  }

  [[nodiscard]] Contents contents_of(const Field& field) const {
    const std::string kind = field.at("FillType").text();
    Contents contents{.place = field.place};
    if (kind == "Constant") {
      contents.formula = field.at("FillValue").expression();
    } else if (kind == "Generator") {
      contents.formula = field.at("DataSource").expression(made_.names(Scope::fill));
    } else if (kind == "BinaryRaw") {
      contents.file = field.at("DataSource").text();
    } else if (kind != "Random") {
      field.at("FillType").refuse(fmt::format("{} is not supported", kind));
    } else if (const auto top = field.find("FillValue"); top && top->expression().real({}) != 0) {
      contents.range = {term("0", *top), top->expression()};
      if (top->expression().real({}) < 0) {
        std::swap(contents.range->first, contents.range->second);
      }
    }
    return contents;
  }

  ElementType type_of(const Field& field) {
    const Field type_name = field.at("Type");
    const auto type = find_type(type_name.text());
    if (!type) {
      type_name.refuse(fmt::format("the type {} is not supported", type_name.text()));
    }
    const auto size = field.find("TypeSize");
    const Value bytes = size ? spelt_value(*size).value_or(Value{}) : Value{};
    if (type_name.text() == "float16" && bytes != Value{std::int64_t{2}}) {
      fault(type_name,
            "float16 means 16 floats in T1, and a half elsewhere; write half, or else float with "
            "16 times the Size");
    } else if (size && bytes != Value{std::int64_t{type->bytes()}} &&
               bytes != Value{std::int64_t{type->scalar_bytes}}) {
      fault(*size, fmt::format("the type {} has {} bytes, not {}", type->name, type->bytes(),
                               size->source()));
    }
    return *type;
  }

  void add_argument(const Field& field) {
    Argument argument{field.text_of("Name", "an argument"), field.place, type_of(field)};
    const std::string memory = field.at("MemoryType").text();
    if (memory == "Scalar") {
      const Expression value = field.at("FillValue").expression();
      made_.arguments.emplace_back(argument).lanes.assign(argument.type.lanes, value);
      if (field.says("MemType", "Constant")) {
        argument.role = GRIDTUNE_IN;
        argument.length = term("1", field);
        argument.fill = {.formula = value, .place = field.place};
        made_.constants.push_back(argument);
      }
      return;
    }
    if (memory != "Vector" && memory != "Symbol") {
      field.at("MemoryType").refuse(fmt::format("{} is not supported", memory));
    }
    argument.fill = contents_of(field);
    if (argument.fill.file.empty() || field.find("Size")) {
      argument.length = length_of(field.at("Size"));
    }
    argument.role = GRIDTUNE_IN;
    if (memory == "Symbol" || field.says("MemType", "Constant")) {
      made_.constants.push_back(argument);
    }
    if (memory == "Vector") {
      // Even an output keeps the file's fill, since published kernels add to theirs.
      const bool written = field.text_of("AccessType", "ReadWrite") != "ReadOnly" ||
                           field.says("Output", "1") || field.says("Output", "true");
      argument.role = written ? GRIDTUNE_INOUT : GRIDTUNE_IN;
      made_.arguments.push_back(argument);
    }
  }

  void expect(const Field& field) {
    const Field name = field.at("TargetName");
    const auto target = std::ranges::find(made_.arguments, name.text(), &Argument::name);
    if (target == made_.arguments.end() || target->role != GRIDTUNE_INOUT) {
      name.refuse(
          fmt::format("no argument \"{}\" is a vector that the kernel writes", name.text()));
    }
    if (field.at("FillType").text() == "Random") {
      field.at("FillType").refuse("a Random reference is not supported");
    }
    if (target->expected) {
      fault(name, fmt::format("\"{}\" has a reference already", name.text()));
    }
    target->expected = contents_of(field);
    if (const auto threshold = field.find("ValidationThreshold")) {
      read_threshold(field, std::abs(threshold->expression().real({})));
    }
  }

  /// A kernel has one tolerance, so the least of its thresholds holds.
  void read_threshold(const Field& reference, double most) {
    allow_only(reference, "ValidationMethod",
               {"AbsoluteDifference", "SideBySideComparison", "SideBySideRelativeComparison"});
    const bool relative = reference.says("ValidationMethod", "SideBySideRelativeComparison");
    if (threshold_is_relative_ == !relative) {
      fault(reference, "one threshold is relative and another is not; use one ValidationMethod");
    } else if (threshold_is_relative_) {
      most = std::min(most, relative ? made_.relative_tolerance : made_.absolute_tolerance);
    }
    threshold_is_relative_ = relative;
    made_.relative_tolerance = relative ? most : 0;
    made_.absolute_tolerance = relative ? 0 : most;
  }

  void read_budget(const Field& field) {
    const std::string kind = field.at("Type").text();
    const double amount = field.at("BudgetValue").expression().real({});
    if (!(amount > 0 && amount < 1e9)) {
      field.at("BudgetValue").refuse("expected a number above zero, and below 1e9");
    }
    if (kind == "ConfigurationCount") {
      made_.evaluations = std::min(static_cast<std::uint32_t>(std::ceil(amount)),
                                   made_.evaluations.value_or(UINT32_MAX));
    } else if (kind == "ConfigurationFraction") {
      made_.share_to_evaluate = std::min(amount, made_.share_to_evaluate.value_or(1));
    } else if (kind == "TuningDuration") {
      const std::chrono::duration<double> limit{amount};
      made_.time_limit = std::min(limit, made_.time_limit.value_or(limit));
    } else {
      field.at("Type").refuse(fmt::format("{} is not supported", kind));
    }
  }

  Field root_;
  Field kernel_;
  Manifest made_;
  std::vector<std::string> names_;
  std::optional<bool> threshold_is_relative_;
};

}  // namespace

Manifest read_t1_file(const std::string& text, const std::string& file) {
  Json json;
  try {
    check_json_nesting(text);
    json = Json::parse(text);
  } catch (const std::exception& error) {
    throw Error("{}: {}", file, json_complaint(error));
  }
  if (!json.contains("KernelSpecification")) {
    throw Error(
        "{} is no T1 file, as it has no KernelSpecification; `gridtune replay` takes results",
        file);
  }
  return T1Reader{{&json, file}}.read();
}

}  // namespace gridtune
