#include "client/cli/init/argument_lines.hpp"

#include <algorithm>
#include <bit>

#include "client/cli/init/captured_call.hpp"
#include "client/cli/init/host/gimple.hpp"
#include "client/cli/init/toml_lines.hpp"

namespace gridtune::cli {
namespace {

using Text = std::optional<std::string>;

constexpr const char* no_type = "a manifest has no name for its type, or the code does not show it";

Text type_name(const std::optional<ElementType>& type, bool is_bool = false) {
  return type ? Text{is_bool ? "bool" : type->name} : std::nullopt;
}

/// A struct's fields are listed flat, with bytes wherever it has more padding than their own
/// alignment gives.
std::string list_of_arguments(const KernelTypes& types,
                              const std::function<TableLine(std::size_t)>& line_of) {
  std::string text = "arguments = [\n";
  std::size_t next = 0;
  for (std::uint32_t index = 0; index < types.parameters.size(); ++index) {
    const auto is_its = [&] {
      return next < types.fields.size() && types.fields[next].parameter == index;
    };
    if (is_its() && types.fields[next].path.empty()) {
      text += line_of(next++).text();
      continue;
    }
    text += fmt::format("  {{ name = {}, fields = [\n", toml_string(types.parameters[index].name));
    std::uint32_t end = 0;
    std::uint32_t widest = 1;
    const auto pad_to = [&](std::uint32_t offset, std::uint32_t alignment) {
      for (; (end + alignment - 1) / alignment * alignment < offset; ++end) {
        text += "    { name = \"padding\", type = \"uint8\", value = 0 },\n";
      }
    };
    for (; is_its(); ++next) {
      const Field& field = types.fields[next];
      pad_to(field.offset, std::max(field.bytes, 1U));
      text += line_of(next).text("    ");
      end = field.offset + field.bytes;
      widest = std::max(widest, field.bytes);
    }
    pad_to(types.parameters[index].bytes, widest);
    text += "  ] },\n";
  }
  return text + "]\n";
}

class ArgumentWriter {
 public:
  ArgumentWriter(KernelAnalysis& analysis, ExpressionWriter& writer, std::string stem, Draft& draft)
      : analysis_(analysis),
        call_(analysis.call),
        writer_(writer),
        stem_(std::move(stem)),
        draft_(draft) {}

  TableLine line_of(std::size_t index) {
    const Field& field = analysis_.types.fields[index];
    TableLine line{field.name};
    if (!field.is_pointer) {
      line.add("type", type_name(field.type, field.is_bool), no_type);
      line.add("value", number(index, line), "the host code gives it no known value");
    } else if (call_.is_null(index)) {
      line.add("type", toml_string("uint64"));
      line.add("value", "0");
      line.remark("a null pointer");
    } else if (const Use& use = analysis_.uses.fields[index];
               use.steers && !use.is_read && !use.is_written) {
      line.add("type", toml_string("uint64"));
      line.add("value", std::nullopt,
               "the kernel only tests this pointer, and a manifest cannot point it into a buffer");
    } else {
      add_buffer(index, line);
    }
    return line;
  }

  /// A variable that keeps its initial value, or that the kernel writes, is left as it is.
  std::string constant_lines() {
    std::string lines;
    for (const auto& [symbol, use] : analysis_.uses.variables) {
      const ptx::Variable& variable = *analysis_.module.variable(symbol);
      const std::string_view data = captured_variable(symbol);
      const auto declared =
          std::ranges::find(analysis_.types.variables, symbol, &TypedVariable::symbol);
      const bool is_declared = declared != analysis_.types.variables.end();
      const bool is_captured = is_declared && !data.empty();
      const bool keeps_value =
          variable.is_initialised && !gimple::names_variable(analysis_.host_dump, symbol);
      if (!use.is_read || (!is_captured && (keeps_value || use.is_written))) {
        continue;
      }
      const std::string name =
          is_declared ? declared->name : kernel_name(std::string{symbol}).brief();
      const auto type = element_type(is_declared ? declared->type : std::nullopt, use);
      TableLine line{name};
      line.add("type", type_name(type), no_type);
      line.add("length", type ? Text{std::to_string(variable.bytes / type->bytes())} : std::nullopt,
               fmt::format("it has {} bytes", variable.bytes));
      if (!data.empty()) {
        line.add("file", add_file(name, data));
      } else if (!type || !type->is_real() || use.holds_indices || use.holds_counts ||
                 use.holds_switch) {
        line.add("fill", std::nullopt, "the host sets it, and its values may steer the kernel");
      }
      lines += line.text();
    }
    return lines.empty() ? "" : "constants = [\n" + lines + "]\n";
  }

 private:
  /// A number that only enters the arithmetic is data, as a buffer's random values are.
  Text number(std::size_t index, TableLine& line) {
    const Field& field = analysis_.types.fields[index];
    const Use& use = analysis_.uses.fields[index];
    const ptx::Value value = call_.site.fields[index];
    if (!field.type) {
      return std::nullopt;
    }
    const bool is_real = field.type->is_real();
    if (const Number bits = call_.at(value, call_.usual);
        is_real && bits && call_.host.is_real(value)) {
      return writer_.is_constant(value)
                 ? real_text(std::bit_cast<double>(*bits), field.type->scalar_bytes)
                 : writer_.value(value);
    }
    if (!is_real && !call_.host.is_real(value) && (use.steers || writer_.is_determined(value))) {
      const auto variable = call_.host.variable_of(value);
      if (variable && analysis_.unknown.contains(*variable) && !analysis_.lengths.uses(*variable)) {
        return std::nullopt;
      }
      return writer_.value(value);
    }
    if (use.steers || use.ends_a_loop || (use.is_tested && !is_real) ||
        !analysis_.execution.is_complete) {
      return std::nullopt;
    }
    if (!host_allows(value, is_real ? std::bit_cast<std::int64_t>(0.5) : 1)) {
      return std::nullopt;
    }
    line.remark("any value will do: it decides no address and no access");
    return is_real ? "0.5" : "1";
  }

  /// The host code may launch the kernel only if a number passes some test.
  bool host_allows(ptx::Value value, std::int64_t bits) {
    const auto variable = call_.host.variable_of(value);
    return !variable || !call_.allows(call_.usual) ||
           call_.allows(with_value(call_.usual, *variable, bits));
  }

  /// A pointer to void or to bytes has the type that all of its accesses agree on.
  static std::optional<ElementType> element_type(const std::optional<ElementType>& declared,
                                                 const Use& use) {
    if (use.accessed_as.empty()) {
      return declared ? declared : find_type("uint8");
    }
    const std::uint16_t bits = use.accessed_as.front().bits;
    const bool is_real = bits >= 32 && std::ranges::all_of(use.accessed_as, [bits](ptx::Type type) {
                           return type.kind == ptx::Type::Kind::real && type.bits == bits;
                         });
    return is_real && (!declared || declared->bytes() == 1)
               ? find_type(bits == 32 ? "float" : "double")
               : declared;
  }

  std::string_view captured_variable(std::string_view symbol) const {
    if (analysis_.capture == nullptr) {
      return {};
    }
    const auto found =
        std::ranges::find(analysis_.capture->memory, symbol, &CapturedMemory::variable);
    return found != analysis_.capture->memory.end() ? found->before : "";
  }

  std::string add_file(std::string name, std::string_view bytes) {
    std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    draft_.files.push_back(
        {fmt::format("{}.{}-{}.raw", stem_, draft_.files.size() + 1, name), bytes});
    return toml_string(draft_.files.back().name);
  }

  Text role_of(std::size_t index) const {
    const Use& use = analysis_.uses.fields[index];
    if (use.has_unknown_role || !analysis_.execution.is_complete) {
      return analysis_.types.fields[index].is_const ? Text{"in"} : std::nullopt;
    }
    if (use.holds_times && !use.is_read) {
      return "scratch";
    }
    // What the kernel leaves of a buffer belongs to its result.
    const bool keeps_some = use.is_unfollowed || analysis_.lengths.is_partly_written[index] ||
                            analysis_.lengths.usual.fields[index].is_unbounded;
    return !use.is_written ? "in" : (use.is_read || keeps_some ? "inout" : "out");
  }

  std::string why_no_length(std::size_t index) const {
    const Footprint& footprint = analysis_.lengths.usual.fields[index];
    if (!analysis_.execution.is_complete) {
      return "the kernel's code could not be followed";
    }
    if (footprint.is_unbounded || footprint.starts_early) {
      return footprint.starts_early ? "the kernel reaches before its start"
                                    : "its index depends on data, or on a value that is not known";
    }
    return "its length does not follow from what is known of the launch";
  }

  /// All that the kernel touches must be. A buffer of unknown length counts as its allocation.
  bool is_zeroed(std::size_t index) {
    const auto& bytes = analysis_.lengths.bytes[index];
    const Number needed = bytes ? bytes->at(call_.usual) : call_.allocated_bytes(index);
    return needed && call_.at(call_.site.memory[index].zeroed_bytes, call_.usual) >= needed;
  }

  /// Random values will do, unless they steer the kernel.
  void add_contents(std::size_t index, const ElementType& type, TableLine& line) {
    const Use& use = analysis_.uses.fields[index];
    const auto limit = call_.index_limits.find(index);
    const Text end =
        limit != call_.index_limits.end() ? writer_.value(limit->second) : std::nullopt;
    if (end) {
      line.add("range", toml_list({"0", toml_expression(end)}));
      line.remark("any index that stays within its table");
    } else if (use.holds_counter && is_zeroed(index)) {
      line.add("fill", "0");
      line.add("restored", "true");
    } else if (analysis_.types.fields[index].is_record && type.bytes() == 1) {
      line.add("fill", std::nullopt, "it holds structs; give their bytes as a `file`");
    } else if (use.holds_counter || use.holds_indices || (use.holds_counts && !type.is_real())) {
      line.add("fill", std::nullopt,
               "it holds indices or counts; give a `fill`, a `range` or a `file`");
    } else if (use.holds_switch) {
      line.add("fill", std::nullopt, "one of its values decides whether the kernel does any work");
    }
  }

  /// A length ends with the captured allocation. An unknown one ends at the next argument's array.
  [[nodiscard]] std::optional<Polynomial> within_capture(const std::optional<Polynomial>& bytes,
                                                         const CapturedBuffer& data,
                                                         std::int64_t unit) const {
    const auto whole = [unit](std::size_t all) {
      return static_cast<std::int64_t>(all) / unit * unit;
    };
    const std::int64_t held = whole(data.to_allocation_end.size());
    if (held == 0 || (bytes && bytes->at(call_.usual) <= held)) {
      return bytes;
    }
    return Polynomial{{Monomial{bytes ? held : std::max(whole(data.bytes_to_next), unit)}}};
  }

  void add_buffer(std::size_t index, TableLine& line) {
    const Field& field = analysis_.types.fields[index];
    const Use& use = analysis_.uses.fields[index];
    const auto type = element_type(field.type, use);
    const std::int64_t unit = type ? type->bytes() : 1;
    const Text role = role_of(index);
    std::optional<Polynomial> bytes =
        !type || !analysis_.execution.is_complete ? std::nullopt : analysis_.lengths.bytes[index];
    if (bytes && bytes->at(call_.usual) == 0) {
      bytes = {{Monomial{unit}}};
      line.remark("the kernel does not touch it");
    }
    const CapturedBuffer data = analysis_.capture != nullptr
                                    ? captured_buffer(*analysis_.capture, analysis_.types, field)
                                    : CapturedBuffer{};
    bytes = type ? within_capture(bytes, data, unit) : bytes;
    const Text length = bytes ? writer_.polynomial(*bytes, unit) : std::nullopt;
    line.add("type", type_name(type, field.is_bool), no_type);
    line.add("role", role, "an instruction that uses it is not understood");
    line.add("length", length, type ? why_no_length(index) : no_type);
    const auto elements = length ? (bytes->at(analysis_.largest) + unit - 1) / unit : 0;
    if (length && role != "out" && role != "scratch" &&
        std::cmp_less_equal(elements * unit, data.to_allocation_end.size())) {
      line.add("file", add_file(field.name, data.to_allocation_end.substr(0, elements * unit)));
    } else if (use.is_read && type) {
      add_contents(index, *type, line);
    }
    const bool is_sized = length && std::ranges::none_of(analysis_.unknown, [&](auto each) {
                            return bytes->uses(each);
                          });
    draft_.buffers.push_back(
        {field.name, type_name(type, field.is_bool).value_or("?"), role.value_or("?"),
         length.value_or("?"),
         is_sized ? std::optional<std::uint64_t>{elements * unit} : std::nullopt});
  }

  KernelAnalysis& analysis_;
  KernelCall& call_;
  ExpressionWriter& writer_;
  std::string stem_;
  Draft& draft_;
};

}  // namespace

std::string argument_lines(KernelAnalysis& analysis, ExpressionWriter& writer,
                           const std::string& stem, Draft& draft) {
  ArgumentWriter arguments{analysis, writer, stem, draft};
  const std::string list =
      list_of_arguments(analysis.types, [&](std::size_t i) { return arguments.line_of(i); });
  return "# A buffer is filled at random, unless it has a `fill`, a `range` or a `file`.\n" + list +
         arguments.constant_lines();
}

std::string blank_argument_lines(const KernelTypes& types) {
  return list_of_arguments(types, [&types](std::size_t index) {
    const Field& field = types.fields[index];
    const std::string why =
        field.is_declared
            ? "a cubin does not tell"
            : fmt::format("it has {} bytes{}", field.bytes,
                          field.bytes == 8
                              ? "; a pointer has `role` and `length` in place of `value`"
                              : "");
    TableLine line{field.name};
    line.add("type", type_name(field.type, field.is_bool), why);
    if (field.is_pointer) {
      line.add("role", field.is_const ? Text{"in"} : std::nullopt, why);
    }
    line.add(field.is_pointer ? "length" : "value", std::nullopt, why);
    return line;
  });
}

}  // namespace gridtune::cli
