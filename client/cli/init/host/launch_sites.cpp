#include "client/cli/init/host/launch_sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "client/cli/init/host/host_frame.hpp"
#include "client/formats/manifest/source_text.hpp"

namespace gridtune::cli {
namespace {

/// A larger or deeper function computes no size, unless it leads to the kernel.
constexpr std::size_t most_helper_statements = 200;
constexpr std::size_t deepest_helper = 6;
constexpr std::size_t deepest_call = 40;
constexpr std::size_t most_sites = 64;
constexpr std::size_t statements_to_follow = 1'000'000;

/// What `<<<...>>>` gives is kept here until the kernel's stub is called.
const std::string pending_launch = "launch:";

class HostWalk {
 public:
  HostWalk(std::string_view dump, const std::string& symbol, std::span<const Field> fields,
           HostValues& values, const GpuAttributes& gpu)
      : program_(dump),
        stub_("__device_stub_" +
              (symbol.starts_with("_Z") ? symbol : fmt::format("_Z{}{}", symbol.size(), symbol))),
        callers_(program_.callers_of(stub_)),
        fields_(fields),
        values_(values),
        graph_(values.graph()),
        inputs_(values),
        runtime_(inputs_, memory_, gpu) {}

  std::vector<LaunchSite> sites() {
    std::ranges::for_each(callers_.roots, [this](auto root) { follow_from(root); });
    // The way from there may pass through a table of functions.
    for (std::size_t i = 0; sites_.empty() && i < callers_.by_distance.size(); ++i) {
      follow_from(callers_.by_distance[i]);
    }
    return std::move(sites_);
  }

 private:
  struct Path {
    int from = 0;
    ptx::Value condition = ptx::one;
    HostMemory memory;
    HostValue result;
  };

  struct Call {
    const gimple::Function& function;
    HostFrame& frame;
    std::map<int, std::vector<Path>> waiting;
    std::map<int, HostMemory> at_loop_start;
    std::map<int, std::vector<ptx::Value>> counters;
    std::vector<Path> returns;
  };

  void follow_from(std::string_view symbol) try {
    memory_ = {};
    condition_ = assumed_ = ptx::one;
    stack_.clear();
    first_passes_.clear();
    helper_depth_ = 0;
    if (const gimple::Function* function = program_.function(symbol)) {
      HostFrame frame{inputs_, memory_};
      run(*function, frame);
    }
  } catch (const ptx::TooComplex&) {  // NOLINT(bugprone-empty-catch): the sites so far stand.
  }

  [[nodiscard]] bool leads_to_kernel(const std::string& address) const {
    return callers_.all.contains(gimple::without_serial(address));
  }

  /// Whether `usual` is a default that `option` replaces, as one from a command line does.
  bool is_default(ptx::Value condition, const HostValue& usual, const HostValue& option) {
    if (!usual.place.empty() || !option.place.empty()) {
      return leads_to_kernel(usual.place);
    }
    const auto variable = values_.variable_of(usual.number);
    if (variable ? !values_.variables[*variable].value : graph_.constant(usual.number) <= 1) {
      return false;
    }
    const VariableSet given = values_.variables_in(option.number);
    const VariableSet tested = given.empty() ? given : values_.variables_in(condition);
    return !given.empty() && std::ranges::none_of(given, [&](std::size_t each) {
      return values_.variables[each].value || tested.contains(each);
    });
  }

  /// `a` if the condition holds, and else `b`. Of a default and an option, the default is assumed,
  /// and so is the kernel among other functions.
  HostValue merged(ptx::Value condition, const HostValue& a, const HostValue& b) {
    if (a == b) {
      return a;
    }
    for (const bool is_first : {true, false}) {
      if (is_default(condition, is_first ? a : b, is_first ? b : a)) {
        if (const ptx::Value assumed =
                graph_.both(assumed_, is_first ? condition : graph_.negate(condition));
            assumed != ptx::zero) {
          assumed_ = assumed;
          return is_first ? a : b;
        }
      }
    }
    return {a.place.empty() && b.place.empty() ? graph_.select(condition, a.number, b.number)
                                               : values_.lost()};
  }

  /// Makes the paths the present state, and returns the merger of their results.
  HostValue join(std::vector<Path>& paths) {
    condition_ = paths[0].condition;
    memory_ = std::move(paths[0].memory);
    HostValue result = paths[0].result;
    for (const Path& path : std::span{paths}.subspan(1)) {
      condition_ = graph_.either(condition_, path.condition);
      const ptx::Value is_this = graph_.given(path.condition, condition_);
      result = merged(is_this, path.result, result);
      graph_.spend(path.memory.entries.size());
      for (const auto& [place, value] : path.memory.entries) {
        if (HostValue& held = memory_.entries.try_emplace(place, value).first->second;
            held != value) {
          held = place.ends_with('@')
                     ? HostValue{.place =
                                     inputs_.new_origin(held.place.starts_with(HostMemory::lost) ||
                                                        value.place.starts_with(HostMemory::lost))}
                     : merged(is_this, value, held);
        }
      }
    }
    return result;
  }

  void run_phi(Call& call, int number, const gimple::Statement& phi, std::vector<Path> paths,
               bool starts_loop) {
    for (Path& path : paths) {
      const std::string from = fmt::format("({})", path.from);
      for (const std::string_view operand : std::span{phi.operands}.subspan(1)) {
        if (operand.ends_with(from)) {
          path.result = call.frame.argument(operand.substr(0, operand.size() - from.size()));
        }
      }
    }
    HostMemory kept = std::move(memory_);
    HostValue value = join(paths);
    memory_ = std::move(kept);
    if (starts_loop) {
      const ptx::Value counter = call.counters[number].emplace_back(values_.lost());
      first_passes_[counter] = call.frame.number(value);
      value = {counter};
    }
    call.frame.set(phi.operands[0], value);
  }

  /// What a loop changes is not known after it.
  void end_loop(Call& call, int start) {
    for (const ptx::Value counter : call.counters[start]) {
      if (auto first_pass = first_passes_.extract(counter)) {
        ended_loops_.insert(std::move(first_pass));
      }
    }
    for (const auto& [place, value] : memory_.entries) {
      const HostValue* before = call.at_loop_start[start].find(place);
      if (before == nullptr || *before != value) {
        const HostValue lost = place.ends_with('@') ? HostValue{.place = inputs_.new_origin(true)}
                                                    : HostValue{values_.lost()};
        for (auto& [block, paths] : call.waiting) {
          for (Path& path : paths) {
            path.memory.entries[place] = lost;
          }
        }
      }
    }
  }

  /// A pointer that the host code is given, or has allocated, is taken not to be null.
  ptx::Value branch_condition(HostFrame& frame, const std::vector<std::string_view>& operands) {
    ptx::Value left = frame.number(frame.argument(operands[1]));
    if (const auto given = values_.variable_of(left);
        given && operands[2] == "0B" &&
        (!values_.variables[*given].is_lost || values_.variables[*given].allocated_bytes)) {
      left = ptx::one;
    }
    const auto holds = values_.apply(operands[0], left, frame.number(frame.argument(operands[2])));
    return values_.truth(holds ? *holds : values_.lost());
  }

  /// The default comes first, and then such as "case 1: ..." and "case 2 ... 4: ...".
  std::vector<ptx::Value> case_conditions(HostFrame& frame,
                                          const std::vector<std::string_view>& operands) {
    const ptx::Value chosen = frame.number(frame.argument(operands[0]));
    std::vector<ptx::Value> conditions{ptx::one};
    for (const std::string_view each : std::span{operands}.subspan(2)) {
      const std::vector<std::string_view> words = tokens_of(each.substr(0, each.find(':')));
      const auto end = [&](std::size_t word) {
        return frame.argument(words.size() > 1 ? words[word] : "0").number;
      };
      const ptx::Value is_outside =
          graph_.either(graph_.less(chosen, end(1), ptx::signed_wide),
                        graph_.less(end(words.size() - 1), chosen, ptx::signed_wide));
      conditions.push_back(graph_.both(conditions[0], graph_.negate(is_outside)));
      conditions[0] = graph_.both(conditions[0], is_outside);
    }
    return conditions;
  }

  void run_block(Call& call, int number, std::vector<Path> paths) {
    const gimple::Block& block = call.function.blocks.at(number);
    const bool starts_loop = std::ranges::any_of(
        call.function.back_edges, [number](const auto& edge) { return edge.second == number; });
    join(paths);
    std::ranges::for_each(paths, [](Path& path) { path.memory = {}; });
    if (starts_loop) {
      call.at_loop_start[number] = memory_;
    }
    std::vector<ptx::Value> taken_if{ptx::one};
    for (const gimple::Statement& statement : block.statements) {
      const auto& [kind, operands] = statement;
      if (statements_left_-- <= 0) {
        throw ptx::TooComplex{};
      }
      if (kind == "phi" && !operands.empty()) {
        run_phi(call, number, statement, paths, starts_loop);
      } else if (kind == "assign" && operands.size() >= 4) {
        call.frame.assign(statement);
      } else if (kind == "call" && operands.size() >= 2) {
        run_call(call.frame, operands);
      } else if (kind == "cond" && operands.size() >= 3) {
        const ptx::Value holds = branch_condition(call.frame, operands);
        taken_if = {holds, graph_.negate(holds)};
      } else if (kind == "switch" && operands.size() >= 2) {
        taken_if = case_conditions(call.frame, operands);
      } else if (kind == "return" && !operands.empty() && condition_ != ptx::zero) {
        if (HostFrame::is_in_memory(operands[0])) {
          memory_.copy("result:", call.frame.place_of(operands[0]));
        }
        call.returns.push_back({number, condition_, memory_, call.frame.argument(operands[0])});
      }
    }
    for (std::size_t i = 0; i < std::min(block.successors.size(), taken_if.size()); ++i) {
      const int next = block.successors[i];
      const ptx::Value taken = graph_.both(condition_, taken_if[i]);
      if (taken != ptx::zero && !call.function.back_edges.contains({number, next})) {
        graph_.spend(memory_.entries.size());
        call.waiting[next].push_back({number, taken, memory_});
      }
    }
    for (const int next : block.successors) {
      if (call.function.back_edges.contains({number, next})) {
        end_loop(call, next);
      }
    }
  }

  /// Each block is followed once, after those that lead to it. GCC numbers a loop's body before
  /// what follows the loop.
  HostValue run(const gimple::Function& function, HostFrame& frame) {
    stack_.push_back(&function);
    Call call{function, frame};
    std::map<int, int> edges_left;
    for (const auto& [number, block] : function.blocks) {
      edges_left.try_emplace(number);
      for (const int next : block.successors) {
        edges_left[next] += function.back_edges.contains({number, next}) ? 0 : 1;
      }
    }
    std::set<int> ready;
    for (const auto& [number, count] : edges_left) {
      if (count == 0) {
        ready.insert(number);
      }
    }
    call.waiting[function.blocks.begin()->first].push_back({0, condition_, std::move(memory_)});
    while (!ready.empty()) {
      const int number = ready.extract(ready.begin()).value();
      if (auto paths = call.waiting.extract(number)) {
        run_block(call, number, std::move(paths.mapped()));
      }
      for (const int next : function.blocks.at(number).successors) {
        if (--edges_left[next] == 0 && function.blocks.contains(next)) {
          ready.insert(next);
        }
      }
    }
    stack_.pop_back();
    condition_ = ptx::zero;
    HostValue result = call.returns.empty() ? HostValue{} : join(call.returns);
    for (const gimple::Parameter& parameter : function.parameters) {
      memory_.erase(std::string{parameter.name});
    }
    return result;
  }

  bool is_worth_following(const gimple::Function& callee, const std::vector<HostValue>& arguments) {
    const bool is_informed = std::ranges::any_of(arguments, [this](const HostValue& each) {
      return !each.place.empty() && memory_.knows_any_of(each.place);
    });
    const bool only_stores =
        callee.blocks.size() == 1 && std::ranges::count(callee.blocks.begin()->second.statements,
                                                        "call", &gimple::Statement::kind) == 0;
    return helper_depth_ < deepest_helper && callee.statement_count <= most_helper_statements &&
           (is_informed || only_stores || callee.statement_count <= 4 ||
            std::ranges::none_of(callee.parameters, &gimple::Parameter::is_pointer));
  }

  void run_call(HostFrame& frame, const std::vector<std::string_view>& operands) {
    const std::string address = frame.argument(operands[0]).place;
    const std::string symbol{gimple::without_serial(address)};
    const std::string_view target = operands[1];
    std::vector<HostValue> arguments;
    for (const std::string_view operand : std::span{operands}.subspan(2)) {
      arguments.push_back(frame.argument(operand));
    }
    if (const auto known = known_call(frame, symbol, arguments)) {
      frame.set(target, *known);
      return;
    }
    const gimple::Function* callee = program_.function(symbol);
    // A function that is given the kernel launches it without naming it.
    const bool leads_on =
        leads_to_kernel(address) || std::ranges::any_of(arguments, [&](const HostValue& each) {
          const HostValue* held = memory_.find(each.place);
          return leads_to_kernel((held != nullptr ? *held : each).place);
        });
    if (callee == nullptr || callee->parameters.size() != arguments.size() ||
        stack_.size() == deepest_call || std::ranges::count(stack_, callee) != 0 ||
        !(leads_on || is_worth_following(*callee, arguments))) {
      skip_call(frame, symbol, callee, target, arguments);
      return;
    }
    HostFrame inner{inputs_, memory_};
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      inner.receive(callee->parameters[i], arguments[i], leads_on);
    }
    helper_depth_ += leads_on ? 0 : 1;
    const HostValue result = run(*callee, inner);
    helper_depth_ -= leads_on ? 0 : 1;
    HostFrame::is_in_memory(target) ? memory_.copy(frame.place_of(target), "result:")
                                    : frame.set(target, result);
    memory_.erase("result:");
  }

  std::optional<HostValue> known_call(HostFrame& frame, const std::string& symbol,
                                      const std::vector<HostValue>& arguments) {
    if (symbol == "__cudaPushCallConfiguration" && arguments.size() == 4) {
      memory_.copy(pending_launch + ".grid", arguments[0].place);
      memory_.copy(pending_launch + ".block", arguments[1].place);
      memory_.entries[pending_launch + ".shared"] = arguments[2];
      return HostValue{};
    }
    if (symbol.find("__device_stub__Z") != std::string::npos) {
      if (symbol.find(stub_) != std::string::npos) {
        add_site(frame, arguments);
      }
      memory_.erase(pending_launch);
      std::ranges::for_each(arguments, [this](auto& each) { runtime_.forget_contents(each); });
      return HostValue{};
    }
    if (runtime_.follow(frame, symbol, arguments)) {
      return HostValue{};
    }
    const auto at = [&](std::size_t i) {
      return i < arguments.size() ? arguments[i] : HostValue{};
    };
    if ((symbol.starts_with("_ZSt3minI") || symbol.starts_with("_ZSt3maxI")) &&
        arguments.size() == 2) {
      const std::string place = inputs_.new_origin(false);
      const auto number = [&](std::size_t i) { return frame.load(frame.pointee(at(i))).number; };
      memory_.entries[place] = {
          *values_.apply(symbol.substr(5, 3) + "_expr", number(0), number(1))};
      return HostValue{.place = place};
    }
    // CUDA's headers declare these for the host too.
    const bool is_extreme = symbol == "min" || symbol == "max";
    const auto result =
        values_.apply(is_extreme ? symbol + "_expr" : symbol, at(0).number, at(1).number);
    return symbol == "__builtin_expect"
               ? at(0)
               : (result ? std::optional{HostValue{*result}} : std::nullopt);
  }

  /// Its result is an input of the host code, unless it may follow from the numbers that it is
  /// given, or from the GPU.
  void skip_call(HostFrame& frame, const std::string& symbol, const gimple::Function* callee,
                 std::string_view target, const std::vector<HostValue>& arguments) {
    const bool asks_cuda =
        symbol.starts_with("cu") || symbol.find("cudaOccupancy") != std::string::npos;
    bool is_lost = asks_cuda;
    std::string call = symbol;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const auto& [number, place] = arguments[i];
      const auto variable = values_.variable_of(number);
      is_lost = is_lost || (variable ? values_.variables[*variable].value.has_value()
                                     : !graph_.constant(number));
      call += fmt::format(" {} {}", number, place);
      runtime_.forget_contents(arguments[i]);
      const bool is_kept = callee != nullptr && i < callee->parameters.size() &&
                           (callee->parameters[i].is_const || !callee->parameters[i].is_pointer);
      if (!place.empty() && !is_kept) {
        memory_.overwrite(place, inputs_.new_origin(asks_cuda));
      }
    }
    const std::string origin = is_lost ? inputs_.new_origin(true) : call + ':';
    if (target != "NULL") {
      HostFrame::is_in_memory(target) ? memory_.overwrite(frame.place_of(target), origin)
                                      : frame.set(target, inputs_.at(origin));
    }
  }

  void add_site(HostFrame& frame, const std::vector<HostValue>& arguments) {
    if (!memory_.knows_any_of(pending_launch) || sites_.size() == most_sites ||
        condition_ == ptx::zero) {
      return;
    }
    const auto in_first_pass = [&](const HostValue& value) {
      ptx::Value number = frame.number(value);
      for (const auto& [counter, first] : std::views::reverse(first_passes_)) {
        number = graph_.substitute(number, counter, first);
      }
      return number;
    };
    const auto given = [&](const std::string& path) {
      return in_first_pass(frame.load(pending_launch + path));
    };
    LaunchSite site{.shared_bytes = given(".shared"),
                    .condition = graph_.both(condition_, assumed_)};
    for (const std::size_t tested : values_.variables_in(condition_)) {
      if (const auto loop = ended_loops_.find(values_.leaf(tested)); loop != ended_loops_.end()) {
        site.tested_by_loops.push_back(loop->second);
      }
    }
    for (unsigned axis = 0; axis < 3; ++axis) {
      site.grid.at(axis) = given(std::string{".grid."} + "xyz"[axis]);
      site.block.at(axis) = given(std::string{".block."} + "xyz"[axis]);
    }
    for (const Field& field : fields_) {
      if (field.parameter >= arguments.size()) {
        return;
      }
      const HostValue& whole = arguments[field.parameter];
      const bool is_member = !field.path.empty() || (!field.is_pointer && !whole.place.empty());
      site.fields.push_back(
          in_first_pass(is_member ? frame.load(frame.pointee(whole) + field.path) : whole));
    }
    for (const ptx::Value field : site.fields) {
      DeviceMemory& memory = site.memory.emplace_back(runtime_.memory_at(field, site.fields));
      memory = {in_first_pass({memory.bytes}), in_first_pass({memory.zeroed_bytes})};
    }
    sites_.push_back(std::move(site));
  }

  gimple::Program program_;
  std::string stub_;  // part of the name of the function with which nvcc launches the kernel
  gimple::Program::Callers callers_;
  std::span<const Field> fields_;
  HostValues& values_;
  ptx::Values& graph_;
  HostInputs inputs_;
  HostMemory memory_;
  RuntimeCalls runtime_;
  ptx::Value condition_ = ptx::one;
  ptx::Value assumed_ = ptx::one;
  std::map<ptx::Value, ptx::Value> first_passes_;  // of the registers of the loops that are open
  std::map<ptx::Value, ptx::Value> ended_loops_;   // the same of all others
  std::vector<const gimple::Function*> stack_;
  std::size_t helper_depth_ = 0;
  std::int64_t statements_left_ = statements_to_follow;
  std::vector<LaunchSite> sites_;
};

}  // namespace

std::vector<LaunchSite> find_launch_sites(std::string_view dump, const std::string& symbol,
                                          std::span<const Field> fields, HostValues& values,
                                          const GpuAttributes& gpu) {
  return HostWalk{dump, symbol, fields, values, gpu}.sites();
}

}  // namespace gridtune::cli
