#include "client/cli/init/host/host_walk.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "client/cli/init/host/outside_calls.hpp"
#include "client/cli/init/host/path_merger.hpp"

namespace gridtune::cli {
namespace {

/// A larger or deeper function computes no size, unless it leads to the kernel.
constexpr std::size_t most_helper_statements = 200;
constexpr std::size_t deepest_helper = 6;
constexpr std::size_t deepest_call = 40;
constexpr std::size_t statements_to_follow = 1'000'000;

class HostWalk {
 public:
  HostWalk(std::string_view dump, const std::string& symbol, HostValues& values,
           const GpuAttributes& gpu, std::function<void(const StubCall&)> at_launch)
      : program_(dump),
        stub_("__device_stub_" +
              (symbol.starts_with("_Z") ? symbol : fmt::format("_Z{}{}", symbol.size(), symbol))),
        callers_(program_.callers_of(stub_)),
        at_launch_(std::move(at_launch)),
        values_(values),
        graph_(values.graph()),
        inputs_(values),
        runtime_(inputs_, memory_, gpu),
        outside_(inputs_, memory_, runtime_),
        merger_(inputs_, callers_) {}

  void walk() {
    follow_callers();
    // The launcher may require that an optional array is absent.
    if (!has_launched_) {
      inputs_.may_be_null = true;
      follow_callers();
    }
  }

 private:
  struct Call {
    const gimple::Function& function;
    HostFrame& frame;
    std::map<int, std::vector<HostPath>> waiting;
    std::map<int, HostMemory> at_loop_start;
    std::map<int, std::vector<ptx::Value>> counters;
    std::vector<HostPath> returns;
  };

  void follow_callers() {
    std::ranges::for_each(callers_.roots, [this](auto root) { follow_from(root); });
    // The way from there may pass through a table of functions.
    for (std::size_t i = 0; !has_launched_ && i < callers_.by_distance.size(); ++i) {
      follow_from(callers_.by_distance[i]);
    }
  }

  void follow_from(std::string_view symbol) try {
    memory_ = {};
    condition_ = merger_.assumed = ptx::one;
    stack_.clear();
    open_loops_.clear();
    helper_depth_ = 0;
    if (const gimple::Function* function = program_.function(symbol)) {
      HostFrame frame{inputs_, memory_};
      run(*function, frame);
    }
  } catch (const ptx::TooComplex&) {  // NOLINT(bugprone-empty-catch): the sites so far stand.
  }

  /// Makes the paths the present state, and returns the merger of their results.
  HostValue join(std::span<HostPath> paths) {
    HostPath all = merger_.merge(paths);
    condition_ = all.condition;
    memory_ = std::move(all.memory);
    return all.result;
  }

  void run_phi(Call& call, int number, const gimple::Statement& phi, std::vector<HostPath> paths,
               bool starts_loop) {
    for (HostPath& path : paths) {
      const std::string from = fmt::format("({})", path.from);
      for (const std::string_view operand : std::span{phi.operands}.subspan(1)) {
        if (operand.ends_with(from)) {
          path.result = call.frame.argument(operand.substr(0, operand.size() - from.size()));
        }
      }
    }
    HostValue value = merger_.merge(paths).result;
    if (starts_loop) {
      const ptx::Value counter = call.counters[number].emplace_back(values_.lost());
      open_loops_[counter] = call.frame.number(value);
      value = {counter};
    }
    call.frame.set(phi.operands[0], value);
  }

  /// What a loop changes is not known after it.
  void end_loop(Call& call, int start) {
    for (const ptx::Value counter : call.counters[start]) {
      if (auto first_pass = open_loops_.extract(counter)) {
        ended_loops_.insert(std::move(first_pass));
      }
    }
    for (const auto& [place, value] : memory_.entries) {
      const HostValue* before = call.at_loop_start[start].find(place);
      if (before != nullptr && *before == value) {
        continue;
      }
      const bool is_origin = HostMemory::holds_origin(place);
      const HostValue lost =
          is_origin ? HostValue{.place = inputs_.new_origin(true)} : HostValue{values_.lost()};
      for (auto& [block, paths] : call.waiting) {
        for (HostPath& path : paths) {
          if (is_origin) {
            path.memory.erase(place.substr(0, place.size() - 1));
          }
          path.memory.entries[place] = lost;
        }
      }
    }
  }

  void run_block(Call& call, int number, std::vector<HostPath> paths) {
    const gimple::Block& block = call.function.blocks.at(number);
    const bool starts_loop = std::ranges::any_of(
        call.function.back_edges, [number](const auto& edge) { return edge.second == number; });
    join(paths);
    std::ranges::for_each(paths, [](HostPath& path) { path.memory = {}; });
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
        const ptx::Value holds = call.frame.branch_condition(operands);
        taken_if = {holds, graph_.negate(holds)};
      } else if (kind == "switch" && operands.size() >= 2) {
        taken_if = call.frame.case_conditions(operands);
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
    bool fills_a_variable = false;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      fills_a_variable = fills_a_variable ||
                         (callee.parameters[i].is_stored_through && !arguments[i].place.empty());
    }
    const bool only_stores =
        callee.blocks.size() == 1 && std::ranges::count(callee.blocks.begin()->second.statements,
                                                        "call", &gimple::Statement::kind) == 0;
    return helper_depth_ < deepest_helper && callee.statement_count <= most_helper_statements &&
           (is_informed || fills_a_variable || only_stores || callee.statement_count <= 4 ||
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
    if (follow_launch(frame, symbol, arguments)) {
      frame.set(target, {});
      return;
    }
    if (const auto known = outside_.known_result(frame, symbol, arguments)) {
      frame.set(target, *known);
      return;
    }
    const gimple::Function* callee = program_.function(symbol);
    // A function that is given the kernel launches it without naming it.
    const bool leads_on =
        callers_.has(address) || std::ranges::any_of(arguments, [&](const HostValue& each) {
          const HostValue* held = memory_.find(each.place);
          return callers_.has((held != nullptr ? *held : each).place);
        });
    if (callee == nullptr || callee->parameters.size() != arguments.size() ||
        stack_.size() == deepest_call || std::ranges::count(stack_, callee) != 0 ||
        !(leads_on || is_worth_following(*callee, arguments))) {
      outside_.skip(frame, symbol, callee, target, arguments);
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

  void configure_launch(const HostValue& grid, const HostValue& block, const HostValue& shared) {
    memory_.copy(StubCall::launch + ".grid", grid.place);
    memory_.copy(StubCall::launch + ".block", block.place);
    memory_.entries[StubCall::launch + ".shared"] = shared;
  }

  /// The addresses in the array that `cudaLaunchKernel` takes.
  std::vector<HostValue> listed_arguments(std::string array) {
    array.resize(array.size() - (array.ends_with("[0]") ? 3 : 0));
    std::vector<HostValue> addresses;
    while (const HostValue* each = memory_.find(fmt::format("{}[{}]", array, addresses.size()))) {
      addresses.push_back(*each);
    }
    return addresses;
  }

  /// Returns whether the call is one of the two that nvcc makes of `<<<...>>>`, or a launch of the
  /// kernel by the runtime's functions.
  bool follow_launch(HostFrame& frame, const std::string& symbol,
                     std::span<const HostValue> arguments) {
    if (symbol == "__cudaPushCallConfiguration" && arguments.size() == 4) {
      configure_launch(arguments[0], arguments[1], arguments[2]);
      return true;
    }
    const bool is_cooperative = symbol.starts_with("cudaLaunchCooperativeKernel");
    // The stub's own call of these tells nothing.
    const bool is_listed = (is_cooperative || symbol == "cudaLaunchKernel") &&
                           arguments.size() == 6 && callers_.has(arguments[0].place) &&
                           stack_.front() != program_.function(callers_.by_distance.front());
    std::vector<HostValue> addresses;
    if (is_listed) {
      configure_launch(arguments[1], arguments[2], arguments[4]);
      arguments = addresses = listed_arguments(arguments[3].place);
    } else if (symbol.find("__device_stub__Z") == std::string::npos) {
      return false;
    }
    if ((is_listed || symbol.find(stub_) != std::string::npos) &&
        memory_.knows_any_of(StubCall::launch) && condition_ != ptx::zero) {
      has_launched_ = true;
      at_launch_({frame, arguments, runtime_, condition_, merger_.assumed, open_loops_,
                  ended_loops_, is_listed, is_cooperative});
    }
    memory_.erase(StubCall::launch);
    std::ranges::for_each(arguments, [this](auto& each) { runtime_.forget_contents(each); });
    return true;
  }

  gimple::Program program_;
  std::string stub_;  // part of the name of the function with which nvcc launches the kernel
  gimple::Program::Callers callers_;
  std::function<void(const StubCall&)> at_launch_;
  HostValues& values_;
  ptx::Values& graph_;
  HostInputs inputs_;
  HostMemory memory_;
  RuntimeCalls runtime_;
  OutsideCalls outside_;
  PathMerger merger_;
  ptx::Value condition_ = ptx::one;
  std::map<ptx::Value, ptx::Value> open_loops_;
  std::map<ptx::Value, ptx::Value> ended_loops_;
  std::vector<const gimple::Function*> stack_;
  std::size_t helper_depth_ = 0;
  std::int64_t statements_left_ = statements_to_follow;
  bool has_launched_ = false;
};

}  // namespace

void walk_host_code(std::string_view dump, const std::string& symbol, HostValues& values,
                    const GpuAttributes& gpu, std::function<void(const StubCall&)> at_launch) {
  HostWalk{dump, symbol, values, gpu, std::move(at_launch)}.walk();
}

}  // namespace gridtune::cli
