#include "tests/client/ptx/generated_kernel.hpp"

#include <fmt/format.h>

#include <map>

namespace gridtune::test {
namespace {

enum Name : std::uint8_t {
  thread,
  block,
  block_size,
  grid_size,
  n,
  m,
  g,
  t,
  i,
  j,
  carried,
  passes
};
constexpr std::array variable_names{"threadIdx.x", "blockIdx.x", "blockDim.x", "gridDim.x",
                                    "n",           "m",          "g",          "t",
                                    "i",           "j",          "carried",    "passes"};

Code variable(Name name) {
  return {variable_names.at(name), [name](ThreadState& state) { return state.variables.at(name); }};
}

Code literal(std::uint32_t value) {
  return {fmt::format("{}u", value), [value](ThreadState&) { return value; }};
}

Code binary(const Code& a, const std::string& symbol, const Code& b) {
  using Operation = std::function<std::uint32_t(std::uint32_t, std::uint32_t)>;
  static const std::map<std::string, Operation> operations{
      {"+", std::plus{}},        {"-", std::minus{}},     {"*", std::multiplies{}},
      {"/", std::divides{}},     {"%", std::modulus{}},   {"&", std::bit_and{}},
      {"|", std::bit_or{}},      {"^", std::bit_xor{}},   {"<", std::less{}},
      {"<=", std::less_equal{}}, {"==", std::equal_to{}}, {"!=", std::not_equal_to{}}};
  return {fmt::format("unsigned({} {} {})", a.source, symbol, b.source),
          [a = a.run, b = b.run, &operation = operations.at(symbol)](ThreadState& state) {
            return operation(a(state), b(state));
          }};
}

/// Compilers unroll a loop only if its index is signed, and so may not overflow.
Code signed_less(const Code& a, const Code& b) {
  return {fmt::format("(int({}) < int({}))", a.source, b.source),
          [a = a.run, b = b.run](ThreadState& state) {
            return static_cast<std::int32_t>(a(state)) < static_cast<std::int32_t>(b(state));
          }};
}

Code assign(Name name, const Code& value) {
  return {fmt::format("{} = {};", variable_names.at(name), value.source),
          [name, value = value.run](ThreadState& state) {
            return state.variables.at(name) = value(state);
          }};
}

Code then(const Code& a, const Code& b) {
  return {a.source + "\n" + b.source, [a = a.run, b = b.run](ThreadState& state) {
            a(state);
            return b(state);
          }};
}

Code when(const Code& test, const Code& body) {
  return {fmt::format("if ({}) {{\n{}\n}}", test.source, body.source),
          [test = test.run, body = body.run](ThreadState& state) {
            return test(state) != 0 ? body(state) : 0;
          }};
}

/// `index` is declared here, as an int.
Code loop(Name index, const Code& first, const Code& test, const Code& step, const Code& body,
          const std::string& pragma) {
  return {
      fmt::format("{0}\nfor (int {1} = {2}; {3}; {1} += int({4})) {{\n{5}\n}}", pragma,
                  variable_names.at(index), first.source, test.source, step.source, body.source),
      [=, first = first.run, test = test.run, step = step.run,
       body = body.run](ThreadState& state) {
        std::uint32_t& at = state.variables.at(index);
        for (at = first(state); test(state) != 0; at += step(state)) {
          body(state);
        }
        return 0U;
      }};
}

/// A loop's index, as the unsigned that expressions work on.
Code index_value(Name index) { return binary(variable(index), "+", literal(0)); }

}  // namespace

Code GeneratedKernel::expression(int depth, const Code& item) {
  if (depth == 0) {
    if (slips() && below(3) == 0) {
      constexpr std::array others{thread, block, block_size, grid_size, g, t, carried, passes};
      return variable(others.at(below(others.size())));
    }
    return below(2) == 0 ? item : (below(2) == 0 ? variable(m) : literal(below(9)));
  }
  const Code left = expression(depth - 1, item);
  if (below(4) == 0) {
    const char* const symbol = below(2) == 0 ? "/" : "%";
    return binary(left, symbol, literal(1 + below(40)));
  }
  constexpr std::array symbols{"+", "+", "-", "*", "&", "|", "^", "<", "=="};
  const char* const symbol = symbols.at(below(symbols.size()));
  return binary(left, symbol, expression(depth - 1, item));
}

Code GeneratedKernel::effect(const Code& item, int depth) {
  if (const std::uint32_t form = depth > 0 ? below(8) : 3; form < 3) {
    const Code first = form == 0 ? effect(item, 0) : expression(2, item);
    if (form == 2 && depth == 2) {
      return loop(j, literal(0), signed_less(variable(j), binary(first, "%", literal(3))),
                  literal(1), effect(binary(item, "+", index_value(j)), 0), "");
    }
    return form == 0 ? then(first, effect(item, 1)) : when(first, effect(item, 1));
  }
  const Code place =
      binary(binary(item, "+", expression(1, item)), "%", literal(std::tuple_size_v<Memory>));
  const Code value = binary(expression(2, item), "+", literal(1));
  return {fmt::format("atomicAdd(memory + {}, {});", place.source, value.source),
          [place = place.run, value = value.run](ThreadState& state) {
            return state.memory->at(place(state)) += value(state);
          }};
}

Code GeneratedKernel::global_index() {
  const Code first = binary(variable(block), "*", slips() ? literal(32) : variable(block_size));
  if (slips()) {
    return binary(binary(variable(thread), "*", variable(grid_size)), "+", variable(block));
  }
  const Code offset = below(2) == 0 ? literal(0) : variable(m);
  return binary(binary(binary(first, "+", offset), "+", variable(thread)), "-", offset);
}

Code GeneratedKernel::total() {
  return slips() ? variable(block_size) : binary(variable(grid_size), "*", variable(block_size));
}

Code GeneratedKernel::guard(const Code& item) {
  const Code limit = below(3) == 0 ? binary(variable(n), "-", variable(m)) : variable(n);
  switch (slips() ? below(3) : 3 + below(6)) {
    case 0:
      return binary(item, "!=", limit);
    case 1:
      return binary(binary(item, "%", literal(64)), "<", limit);
    case 2:
      return binary(limit, "<", item);
    case 3:
      return binary(binary(item, "/", literal(1 + below(5))), "<", limit);
    case 4:
      return binary(binary(item, "-", literal(1)), "<=", limit);
    default:
      return signed_less(item, limit);
  }
}

/// The body may be unrolled by hand, and then its second copy may differ from the first.
Code GeneratedKernel::stride_loop() {
  const Code scale = literal(below(3) == 0 ? 4 : 1);
  const Code stride = binary(variable(t), "*", slips() ? literal(2) : scale);
  const Code limit = below(2) == 0 ? variable(n) : binary(variable(n), "+", variable(m));
  const bool has_two_copies = below(4) == 0;
  const std::mt19937 before = random_;
  Code body = effect(index_value(i));
  if (has_two_copies) {
    const Code next = binary(index_value(i), "+", stride);
    random_ = slips() ? random_ : before;
    const Code copy = effect(next);
    body = then(body, slips() ? copy : when(signed_less(next, limit), copy));
  }
  if (slips()) {
    body = when(binary(variable(passes), below(2) == 0 ? "<" : "!=", literal(below(45))), body);
  }
  body = then(body, assign(carried, binary(variable(carried), "+", index_value(i))));
  body = then(body, assign(passes, binary(variable(passes), "+", literal(1))));
  const Code first =
      binary(binary(variable(g), "*", scale), "+", below(4) == 0 ? variable(m) : literal(0));
  constexpr std::array pragmas{
      "", "", "#pragma unroll 1", "#pragma unroll 2", "#pragma unroll 3", "#pragma unroll 8"};
  return loop(i, first, signed_less(variable(i), limit),
              binary(stride, "*", literal(has_two_copies && !slips() ? 2 : 1)), body,
              pragmas.at(below(pragmas.size())));
}

GeneratedKernel::GeneratedKernel(std::uint32_t seed) : seed_(seed), random_(seed) {
  body_ = assign(g, global_index());
  body_ = then(body_, assign(t, total()));
  const bool strides = below(3) != 0;
  for (std::uint32_t parts = 1 + (below(4) / 3); parts > 0; --parts) {
    if (strides != slips()) {
      body_ = then(body_, stride_loop());
    } else {
      const Code work = effect(variable(g));
      body_ = then(body_, slips() ? work : when(guard(variable(g)), work));
    }
  }
}

std::string GeneratedKernel::source() const {
  return fmt::format(
      "extern \"C\" __global__ void kernel_{}(unsigned* memory, unsigned n, unsigned m) {{\n"
      "unsigned g, t, carried = 0, passes = 0;\n{}\n}}\n",
      seed_, body_.source);
}

Memory GeneratedKernel::run(std::uint32_t blocks, std::uint32_t threads, std::uint32_t n_value,
                            std::uint32_t m_value) const {
  Memory memory{};
  for (std::uint32_t each = 0; each < blocks * threads; ++each) {
    ThreadState state{{each % threads, each / threads, threads, blocks, n_value, m_value}, &memory};
    body_.run(state);
  }
  return memory;
}

}  // namespace gridtune::test
