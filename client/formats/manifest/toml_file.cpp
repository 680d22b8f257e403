// Reads gridtune's own TOML manifests.
#include <algorithm>

#include "client/formats/manifest/manifest.hpp"
#include "client/formats/manifest/source_text.hpp"
#include "client/formats/manifest/toml_section.hpp"
#include "client/model/error.hpp"
#include "client/model/parse.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

/// The most buffers: half of a plugin's buffer ids, since the reference outputs take the others.
constexpr std::size_t max_buffers = 128;

const std::initializer_list<std::string_view> top_keys{
    "source",    "kernel", "name",     "options",    "include",      "sizes",       "arguments",
    "constants", "axes",   "contract", "parameters", "restrictions", "evaluations", "tolerance"};

std::uint32_t small_count(const TomlValue& value) {
  return static_cast<std::uint32_t>(value.expression().count({}, 1, UINT32_MAX));
}

double positive_real(const TomlValue& value, bool or_zero = false) {
  const double number = value.expression().real({});
  if (number < 0 || (number == 0 && !or_zero) || std::isinf(number)) {
    value.refuse("expected a number above zero");
  }
  return number;
}

/// Sides that are left out are `absent`.
Dim3 sides_of(const TomlValue& value, std::uint32_t absent) {
  Dim3 sides{absent, absent, absent};
  for (unsigned axis = 0; const TomlValue& side : value.items(1, 3)) {
    sides[axis++] = small_count(side);
  }
  return sides;
}

std::vector<std::string> texts_of(const std::optional<TomlValue>& value) {
  std::vector<std::string> texts;
  for (const TomlValue& item : value ? value->items() : std::vector<TomlValue>{}) {
    texts.push_back(item.text());
  }
  return texts;
}

bool is_set(const TomlValue& table, const std::string& key) {
  const auto value = table.find(key);
  return value && value->flag();
}

class TomlManifestReader {
 public:
  TomlManifestReader(TomlValue root, std::string_view text) : root_(std::move(root)), text_(text) {}

  Manifest read() {
    root_.allow_only(top_keys);
    read_code();
    const Configuration defaults = read_parameters();
    read_axes();
    read_restrictions(defaults);
    made_.contract_place = root_.place() + ": contract";
    if (const auto contract = root_.find("contract")) {
      read_contract(*contract);
    }
    read_sizes(root_.at("sizes"));
    read_data();
    return std::move(made_);
  }

 private:
  [[nodiscard]] std::optional<Expression> term(const TomlValue& table, const std::string& key,
                                               Scope scope) const {
    const auto value = table.find(key);
    return value ? std::optional{value->expression(made_.names(scope))} : std::nullopt;
  }

  void read_code() {
    made_.source = root_.at("source").text();
    made_.source_place = root_.at("source").place();
    made_.kernel = root_.at("kernel").text();
    made_.kernel_place = root_.at("kernel").place();
    const auto name = root_.find("name");
    made_.name = name ? name->text() : made_.kernel.substr(0, made_.kernel.find_first_of("< "));
    made_.include_folders = texts_of(root_.find("include"));
    if (const auto options = root_.find("options")) {
      made_.add_options(texts_of(options), options->place());
    }
  }

  Configuration read_parameters() {
    if (const auto evaluations = root_.find("evaluations")) {
      made_.evaluations = small_count(*evaluations);
    }
    Configuration defaults;
    const auto table = root_.find("parameters");
    if (!table) {
      return defaults;
    }
    for (const auto& [name, entry] : table->entries()) {
      if (std::ranges::count(top_keys, name) != 0) {
        entry.refuse("this key belongs above the first [table]");
      }
      if (entry.is_table()) {
        entry.allow_only({"values", "default"});
      }
      const Value::List values = list_of(entry.is_table() ? entry.at("values") : entry);
      made_.add_parameter(name, values, entry.place());
      if (made_.parameters.back().values.size() > 1 && word_positions(text_, name).size() == 1) {
        made_.for_the_source.emplace_back(name, entry.place());
      }
      const auto chosen = entry.is_table() ? entry.find("default") : std::nullopt;
      const std::vector<ParameterValue>& allowed = made_.parameters.back().values;
      const auto found =
          std::ranges::find(allowed, chosen ? chosen->scalar() : values.front(), &Value::of);
      if (found == allowed.end()) {
        entry.refuse("its default is not one of its values");
      }
      defaults.push_back(static_cast<std::uint32_t>(found - allowed.begin()));
    }
    return defaults;
  }

  static Value::List list_of(const TomlValue& entry) {
    if (entry.is_text()) {
      const Value value = entry.expression().evaluate({});
      return value.is_list() ? value.list() : Value::List{value};
    }
    Value::List values;
    std::ranges::transform(entry.items(), std::back_inserter(values), &TomlValue::scalar);
    return values;
  }

  void read_restrictions(const Configuration& defaults) {
    made_.reference = defaults;
    const auto list = root_.find("restrictions");
    for (const TomlValue& item : list ? list->items() : std::vector<TomlValue>{}) {
      made_.restrictions.push_back(item.expression(made_.names(Scope::parameters)));
      if (!made_.restrictions.back().evaluate(made_.values(defaults)).truth()) {
        item.refuse(
            fmt::format("the defaults ({}) break it; put other values first, or name defaults",
                        to_text(values_of(made_.parameters, defaults))));
      }
    }
  }

  void read_axes() {
    const auto list = root_.find("axes");
    const std::vector<TomlValue> axes = list ? list->items(1, 3) : std::vector<TomlValue>{};
    made_.axes[0].name = std::string{list ? "" : "n"};
    made_.fixed.dimensions = std::max<std::uint32_t>(axes.size(), 1);
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const TomlValue name = axes[i].is_table() ? axes[i].at("name") : axes[i];
      if (!is_identifier(name.text()) || name.text() == "i" ||
          std::ranges::count(made_.names(Scope::launch), name.text()) != 0) {
        name.refuse("an axis needs a name of its own that an expression can use");
      }
      made_.axes.at(i).name = name.text();
      if (axes[i].is_table()) {
        read_axis(axes[i], made_.fixed.axes[i], made_.axes.at(i));
      }
    }
  }

  void read_axis(const TomlValue& table, gridtune_axis& axis, AxisTerms& terms) const {
    table.allow_only({"name", "per", "items", "grid_stride", "block_divides", "at_least", "at_most",
                      "multiple_of"});
    if (const auto per = table.find("per")) {
      axis.mapping = per->choice({"thread", "warp", "block_row", "block", "unmapped"});
    }
    axis.grid_stride = is_set(table, "grid_stride") ? 1 : 0;
    axis.block_divides = is_set(table, "block_divides") ? 1 : 0;
    if (const auto most = table.find("at_most")) {
      axis.max_size = most->expression().count({}, 1, max_extent);
    }
    terms.items = term(table, "items", Scope::parameters);
    terms.at_least = term(table, "at_least", Scope::parameters);
    terms.multiple_of = term(table, "multiple_of", Scope::parameters);
  }

  void read_contract(const TomlValue& table) {
    table.allow_only({"grid_stride", "index", "shared_bytes", "block", "blocks", "block_x",
                      "block_y", "block_z", "threads", "whole_warps", "powers_of_two", "max_blocks",
                      "bit_exact", "default_block", "default_cap", "default_cap_per_sm",
                      "default_grid", "default_grid_per_sm"});
    made_.contract_place = table.place();
    made_.shared_bytes = term(table, "shared_bytes", Scope::block);
    Contract& contract = made_.fixed;
    contract = is_set(table, "grid_stride") ? contract.grid_stride() : contract;
    contract = is_set(table, "whole_warps") ? contract.whole_warps() : contract;
    contract = is_set(table, "powers_of_two") ? contract.powers_of_two() : contract;
    contract = is_set(table, "bit_exact") ? contract.bit_exact() : contract;
    for (const auto& [key, value] : table.entries()) {
      if (key == "index") {
        contract.index_width = value.choice({"int64", "int32", "uint32"});
      } else if (key == "max_blocks") {
        contract.block_limit = small_count(value);
      } else if (key.starts_with("default_")) {
        read_default(key, value);
      } else {
        read_blocks(key, value);
      }
    }
    if (!made_.block.empty() && (table.find("blocks") || table.find("default_block"))) {
      table.at("block").refuse("it is the only block, so there can be no blocks or default_block");
    }
  }

  void read_blocks(const std::string& key, const TomlValue& value) {
    Contract& contract = made_.fixed;
    if (key == "block") {
      for (const TomlValue& side : value.items(1, 3)) {
        made_.block.push_back(side.expression(made_.names(Scope::parameters)));
      }
    } else if (key == "blocks") {
      std::ranges::transform(value.items(1, GRIDTUNE_MAX_LISTED_BLOCKS), contract.listed_blocks,
                             [](const TomlValue& block) { return sides_of(block, 1); });
    } else if (key == "threads") {
      const std::vector<TomlValue> ends = value.items(2, 2);
      contract = contract.threads(small_count(ends[0]), small_count(ends[1]));
    } else if (key.starts_with("block_")) {
      const std::vector<TomlValue> bounds = value.items(2, 3);
      contract.block_sides[key.back() - 'x'] = {small_count(bounds[0]), small_count(bounds[1]),
                                                bounds.size() > 2 ? small_count(bounds[2]) : 1};
    }
  }

  void read_default(const std::string& key, const TomlValue& value) {
    gridtune_policy& launch = made_.fixed.default_launch;
    if (key == "default_block") {
      launch.block = sides_of(value, 1);
      return;
    }
    if (launch.strategy != GRIDTUNE_EXACT) {
      value.refuse("the default launch has a cap or a grid already");
    }
    launch.strategy = key.starts_with("default_cap") ? GRIDTUNE_GRID_STRIDE : GRIDTUNE_FIXED_GRID;
    if (key.ends_with("_per_sm")) {
      launch.blocks_per_sm = positive_real(value);
    } else {
      launch.grid = sides_of(value, 0);
    }
  }

  [[nodiscard]] Size size_of(const TomlValue& value) const {
    const std::string text = to_text(value.scalar().parameter());
    TypedSize typed;
    try {
      typed = parse_size(text);
    } catch (const Error& error) {
      value.refuse(error.what());
    }
    if (typed.dimensions != made_.fixed.dimensions || elements(typed.size) == 0) {
      value.refuse(fmt::format("expected {} of at least 1, one for each of the axes",
                               made_.fixed.dimensions == 1 ? "one number" : "numbers joined by x"));
    }
    return typed.size;
  }

  void read_sizes(const TomlValue& value) {
    if (value.is_table()) {
      value.allow_only({"from", "to"});
      made_.range = {size_of(value.at("from")), size_of(value.at("to"))};
      if (!made_.range.contains(made_.range.min)) {
        value.refuse("\"from\" is larger than \"to\"");
      }
      return;
    }
    for (const TomlValue& item : value.items(1, 4096)) {
      made_.sizes.push_back(size_of(item));
    }
    made_.range = bounding_range(made_.sizes);
  }

  void read_data() {
    made_.arguments = read_arguments(root_.at("arguments"));
    const auto constants = root_.find("constants");
    for (const TomlValue& table : constants ? constants->items() : std::vector<TomlValue>{}) {
      table.allow_only({"name", "type", "length", "fill", "range", "file"});
      Argument& constant = made_.constants.emplace_back(named_and_typed(table));
      constant.name = table.at("name").text();
      read_buffer(table, GRIDTUNE_IN, constant);
    }
    if (made_.buffers().size() > max_buffers) {
      root_.at("arguments").refuse(fmt::format("there are more than {} buffers", max_buffers));
    }
    if (const auto tolerance = root_.find("tolerance")) {
      tolerance->allow_only({"relative", "absolute"});
      for (const auto& [key, value] : tolerance->entries()) {
        (key == "relative" ? made_.relative_tolerance : made_.absolute_tolerance) =
            positive_real(value, true);
      }
    }
  }

  std::vector<Argument> read_arguments(const TomlValue& list) {
    std::vector<Argument> arguments;
    for (const TomlValue& table : list.items()) {
      table.allow_only({"name", "type", "value", "role", "length", "fill", "range", "file",
                        "expect", "expect_file", "alignment", "restored", "fields"});
      arguments.push_back(read_argument(table));
    }
    return arguments;
  }

  Argument read_argument(const TomlValue& table) {
    Argument argument = named_and_typed(table);
    if (const auto fields = table.find("fields")) {
      table.allow_only({"name", "fields"});
      argument.fields = read_arguments(*fields);
    } else if (const auto value = table.find("value")) {
      table.allow_only({"name", "type", "value"});
      for (const TomlValue& lane : value->items(argument.type.lanes, argument.type.lanes)) {
        argument.lanes.push_back(lane.expression(made_.names(Scope::launch)));
      }
    } else if (const auto role = table.find("role")) {
      read_buffer(table,
                  static_cast<gridtune_role>(role->choice({"in", "out", "inout", "scratch"})),
                  argument);
    } else {
      table.refuse("an argument needs a value, or a role if it is a pointer");
    }
    return argument;
  }

  Argument named_and_typed(const TomlValue& table) {
    const auto name = table.find("name");
    Argument argument{name ? name->text() : fmt::format("argument {}", ++unnamed_), table.place()};
    if (!table.find("fields")) {
      const auto type = find_type(table.at("type").text());
      if (!type) {
        table.at("type").refuse(
            "unknown type; use one such as float, half, int32, uint64 or float4");
      }
      argument.type = *type;
    }
    return argument;
  }

  void read_buffer(const TomlValue& table, gridtune_role role, Argument& buffer) const {
    buffer.role = role;
    buffer.fill = contents_of(table, "fill", "file", table.find("range"));
    if (role == GRIDTUNE_OUT && !buffer.fill.place.empty()) {
      throw Error("{}: an output is poisoned, not filled; make it inout", buffer.fill.place);
    }
    // A bool is a uint8 in all else, but may hold only 0 or 1.
    if ((role == GRIDTUNE_IN || role == GRIDTUNE_INOUT) && buffer.fill.place.empty() &&
        table.at("type").text() == "bool") {
      buffer.fill.range = {Expression{std::int64_t{0}, table.place()},
                           Expression{std::int64_t{2}, table.place()}};
    }
    buffer.length = term(table, "length", role == GRIDTUNE_SCRATCH ? Scope::launch : Scope::data);
    if (!buffer.length && buffer.fill.file.empty()) {
      table.refuse("the key \"length\" is missing");
    }
    if (Contents expected = contents_of(table, "expect", "expect_file", {});
        !expected.place.empty()) {
      if (role != GRIDTUNE_OUT && role != GRIDTUNE_INOUT) {
        throw Error("{}: only out and inout buffers are compared", expected.place);
      }
      buffer.expected = std::move(expected);
    }
    if (const auto alignment = table.find("alignment")) {
      buffer.alignment = small_count(*alignment);
    }
    buffer.restored = is_set(table, "restored");
  }

  [[nodiscard]] Contents contents_of(const TomlValue& table, const std::string& formula_key,
                                     const std::string& file_key,
                                     const std::optional<TomlValue>& range) const {
    Contents contents;
    const auto claim = [&contents](const TomlValue& value) {
      if (!std::exchange(contents.place, value.place()).empty()) {
        value.refuse("a buffer's contents come from one key alone");
      }
    };
    if (const auto formula = table.find(formula_key);
        formula && !(formula_key == "fill" && formula->is_text() && formula->text() == "random")) {
      claim(*formula);
      contents.formula = formula->expression(made_.names(Scope::fill));
    }
    if (const auto file = table.find(file_key)) {
      claim(*file);
      contents.file = file->text();
    }
    if (range) {
      claim(*range);
      const std::vector<TomlValue> ends = range->items(2, 2);
      contents.range = {ends[0].expression(made_.names(Scope::data)),
                        ends[1].expression(made_.names(Scope::data))};
    }
    return contents;
  }

  TomlValue root_;
  std::string_view text_;
  Manifest made_;
  int unnamed_ = 0;
};

}  // namespace

Manifest read_toml_manifest(const std::string& text, const std::string& file) {
  const toml::table table = parse_toml(text, file);
  return TomlManifestReader{{table, file, ""}, text}.read();
}

}  // namespace gridtune
