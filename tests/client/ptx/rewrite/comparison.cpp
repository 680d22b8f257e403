#include "tests/client/ptx/rewrite/comparison.hpp"

#include <cstring>
#include <random>

#include "client/model/error.hpp"
#include "client/ptx/rewrite/rewriter.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "tests/support/process.hpp"

namespace gridtune::test::rewrites {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint32_t);

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

const ptx::Function& kernel_named(const ptx::Module& module, std::string_view name) {
  if (module.function(name) == nullptr) {
    throw Error("the module has no kernel {}", name);
  }
  return *module.function(name);
}

}  // namespace

const ptx::Module& compiled_kernels(unsigned architecture) {
  static std::map<unsigned, std::pair<std::string, ptx::Module>> known;
  auto& [text, module] = known[architecture];
  if (text.empty()) {
    text = read_file(fmt::format("{}/kernels.{}.ptx", REWRITE_KERNELS, architecture));
    module = ptx::read_module(text);
  }
  return module;
}

Comparison::Comparison(const ptx::Module& module, std::string_view kernel, const Problem& problem)
    : module_(module), kernel_(kernel_named(module, kernel)), problem_(problem) {
  constexpr std::uint32_t cuda_malloc_alignment = 256;
  for (const char* name : {"in", "out", "zeros"}) {
    buffers_.push_back(
        {name, before_.allocate(buffer_words * word_bytes, cuda_malloc_alignment), buffer_words});
  }
  symbols_ = emulator::load_variables(module, before_);
  for (const std::string_view name : data_variables) {
    if (const auto found = symbols_.find(name); found != symbols_.end()) {
      buffers_.push_back({name, found->second, data_variable_words});
    }
  }
  std::mt19937 random;
  for (const Buffer& buffer : buffers_) {
    std::uint8_t* const bytes = before_.at(buffer.address, buffer.words * word_bytes);
    for (std::uint32_t i = 0; i < buffer.words && buffer.name != "zeros"; ++i) {
      const auto word = static_cast<std::uint32_t>(random());
      std::memcpy(bytes + (i * word_bytes), &word, word_bytes);
    }
  }
  expected_ = before_;
  activity_ = emulator::run(module, kernel_, symbols_, call(problem.launch, problem.n), expected_);
}

testing::AssertionResult Comparison::matches(const Rewrite& rewrite, std::uint32_t n) {
  std::string fault;
  try {
    const std::string text = ptx::rewritten_ptx(module_, kernel_, rewrite);
    const ptx::Module module = ptx::read_module(text);
    emulator::Call real = call(rewrite.real_launch(problem_.launch, resident).value(), n);
    real.arguments.push_back(bytes_of(rewrite.last_argument(problem_.launch, true)));
    emulator::AddressSpace memory = before_;
    const emulator::Symbols symbols = emulator::load_variables(module, memory, symbols_);
    activity_ = emulator::run(module, kernel_named(module, kernel_.name), symbols, real, memory);
    fault = difference(memory);
  } catch (const std::exception& error) {
    fault = error.what();
  }
  return fault.empty() ? testing::AssertionSuccess()
                       : testing::AssertionFailure()
                             << kernel_.name << " with " << described(rewrite) << ": " << fault;
}

bool Comparison::original_changes_memory() { return !difference(before_).empty(); }

emulator::Call Comparison::call(const Launch& launch, std::uint32_t n) {
  return {launch,
          {bytes_of(buffers_[0].address), bytes_of(buffers_[1].address),
           bytes_of(buffers_[2].address), bytes_of(n), bytes_of(m_value)},
          launches_++};
}

std::string Comparison::difference(emulator::AddressSpace& found) {
  for (const Buffer& buffer : buffers_) {
    const std::size_t bytes = buffer.words * word_bytes;
    if (std::memcmp(found.at(buffer.address, bytes), expected_.at(buffer.address, bytes), bytes) ==
        0) {
      continue;
    }
    for (std::uint32_t i = 0; i < buffer.words; ++i) {
      const auto word_in = [&](emulator::AddressSpace& memory) {
        std::uint32_t word = 0;
        std::memcpy(&word, memory.at(buffer.address + (i * word_bytes), word_bytes), word_bytes);
        return word;
      };
      if (word_in(found) != word_in(expected_)) {
        return fmt::format("{}[{}] is {:#x}, not {:#x}", buffer.name, i, word_in(found),
                           word_in(expected_));
      }
    }
  }
  return "";
}

}  // namespace gridtune::test::rewrites
