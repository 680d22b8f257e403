#include "client/formats/manifest/manifest.hpp"

#include <algorithm>
#include <set>

#include "client/formats/manifest/source_text.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

constexpr std::array launch_names{"block_x", "block_y", "block_z", "block_threads", "block_warps",
                                  "grid_x",  "grid_y",  "grid_z",  "grid_blocks"};
constexpr std::size_t block_names = 5;

void collect_buffers(const std::vector<Argument>& arguments, std::vector<const Argument*>& found) {
  for (const Argument& argument : arguments) {
    collect_buffers(argument.fields, found);
    if (argument.role) {
      found.push_back(&argument);
    }
  }
}

}  // namespace

std::uint32_t Argument::passed_alignment() const {
  std::uint32_t most = role ? sizeof(std::uint64_t) : type.alignment();
  for (const Argument& field : fields) {
    most = std::max(most, field.passed_alignment());
  }
  return most;
}

ArgumentType Argument::passed_type() const {
  if (fields.empty()) {
    return role ? ArgumentType{type.name + "*", sizeof(std::uint64_t)}
                : ArgumentType{type.name, type.bytes()};
  }
  const auto aligned = [](std::uint32_t n, std::uint32_t to) { return (n + to - 1) / to * to; };
  std::uint32_t bytes = 0;
  for (const Argument& field : fields) {
    bytes = aligned(bytes, field.passed_alignment()) + field.passed_type().bytes;
  }
  return {"struct", aligned(bytes, passed_alignment())};
}

std::vector<std::string> Manifest::names(Scope scope) const {
  const bool shared_by_variants = scope == Scope::data || scope == Scope::fill;
  std::vector<std::string> all;
  all.reserve(parameters.size() + axes.size() + launch_names.size() + 1);
  for (const Parameter& parameter : parameters) {
    all.push_back(shared_by_variants && parameter.values.size() > 1 ? "" : parameter.name);
  }
  for (const AxisTerms& axis : axes) {
    all.push_back(scope != Scope::parameters ? axis.name : "");
  }
  for (std::size_t i = 0; i < launch_names.size(); ++i) {
    const bool seen = scope == Scope::launch || (scope == Scope::block && i < block_names);
    all.emplace_back(seen ? launch_names[i] : "");
  }
  all.emplace_back(scope == Scope::fill ? "i" : "");
  return all;
}

Value::List Manifest::values(const Configuration& configuration, const Size& size,
                             const Launch& launch) const {
  Value::List all;
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    all.push_back(Value::of(parameters[p].values[configuration[p]]));
  }
  const auto& [grid, threads, shared] = launch;
  for (const std::uint64_t number : std::initializer_list<std::uint64_t>{
           size.x, size.y, size.z, threads.x, threads.y, threads.z, threads.volume(),
           (threads.volume() + warp_size - 1) / warp_size, grid.x, grid.y, grid.z, grid.volume(),
           0}) {
    all.emplace_back(static_cast<std::int64_t>(number));
  }
  return all;
}

Contract Manifest::contract(const Configuration& configuration) const {
  const Value::List given = values(configuration);
  Contract made = fixed;
  for (unsigned i = 0; i < 3; ++i) {
    const auto set = [&given]<class Field>(Field& field, const std::optional<Expression>& term) {
      constexpr std::uint64_t most = std::numeric_limits<Field>::max();
      field = term ? static_cast<Field>(term->count(given, 1, most)) : field;
    };
    set(made.axes[i].items, axes[i].items);
    set(made.axes[i].min_size, axes[i].at_least);
    set(made.axes[i].size_multiple, axes[i].multiple_of);
  }
  if (!block.empty()) {
    Dim3 only;
    for (unsigned i = 0; i < block.size(); ++i) {
      only[i] = static_cast<std::uint32_t>(block[i].count(given, 1, max_block_threads));
    }
    if (only.volume() > max_block_threads) {
      throw Error("{}: a block of {} has more than 1024 threads", block[0].place(), to_text(only));
    }
    made = made.blocks({only}).default_block(only);
  }
  if (shared_bytes) {
    std::map<std::size_t, Formula> unknowns;
    for (const Formula& unknown :
         {size_x, size_y, size_z, block_x, block_y, block_z, block_threads, block_warps}) {
      unknowns.emplace(parameters.size() + unknowns.size(), unknown);
    }
    made = made.shared_bytes(shared_bytes->polynomial(given, unknowns));
  }
  made = complete(made);
  if (const char* problem = contract_problem(made)) {
    throw Error("{}: no kernel can keep it, since {}", contract_place, problem);
  }
  return made;
}

std::vector<const Argument*> Manifest::buffers() const {
  std::vector<const Argument*> found;
  collect_buffers(arguments, found);
  collect_buffers(constants, found);
  return found;
}

void Manifest::add_parameter(const std::string& parameter, const Value::List& allowed,
                             const Place& place) try {
  if (!is_identifier(parameter) ||
      std::ranges::count(parameters, parameter, &Parameter::name) != 0) {
    throw Error("a parameter needs a name of its own that suits a macro");
  }
  if (parameters.size() == max_parameters) {
    throw Error("there are more than the limit of {} parameters", max_parameters);
  }
  std::set<ParameterValue, ValueLess> distinct;
  for (const Value& value : allowed) {
    const std::string text = to_text(*distinct.insert(value.parameter()).first);
    if (printable(text) != text || text.ends_with('\\')) {
      throw Error("the value \"{}\" is not one line of source code", text);
    }
  }
  if (distinct.empty()) {
    throw Error("it has no values");
  }
  parameters.push_back({parameter, {distinct.begin(), distinct.end()}});
} catch (const Error& error) {
  throw Error("{}: {}", place, error.what());
}

}  // namespace gridtune
