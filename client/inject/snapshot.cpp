#include "client/inject/snapshot.hpp"

#include <algorithm>

#include "client/cuda/driver.hpp"
#include "client/formats/elf/elf_image.hpp"
#include "client/inject/pointer_facts.hpp"

namespace gridtune::recorder {
namespace {

/// A word in memory is asked about only if it lies this near to an address that is known.
constexpr std::uint64_t vicinity = std::uint64_t{1} << 39U;

/// A snapshot stalls the program, and a kernel may be waiting for the host. So the waits for the
/// GPU's earlier work and for the launch itself have deadlines.
constexpr std::chrono::seconds longest_queue{60};
constexpr std::chrono::seconds longest_launch{3};

void require_own_memory(const PointerFacts& facts) {
  CUdevice current = 0;
  GRIDTUNE_DRIVER(cuCtxGetDevice, &current);
  if (facts.is_managed != 0) {
    throw Error("it uses managed memory");
  }
  if (facts.memory_type == CU_MEMORYTYPE_HOST) {
    throw Error("it uses the host's memory");
  }
  if (facts.device != current) {
    throw Error("it uses another GPU's memory");
  }
}

std::vector<std::string> arguments_of(const LaunchCall& call) {
  auto arguments = call.arguments(call.parameters());
  return arguments ? std::move(*arguments) : throw Error("its launch lacks arguments");
}

/// String literals, and the empty tag objects of the toolkit's headers, come with the cubin.
bool never_changes(std::string_view name, std::size_t bytes) {
  return name.starts_with('$') || name.starts_with("__unnamed") ||
         (bytes == 1 && name.find("_INTERNAL_") != std::string_view::npos);
}

}  // namespace

Snapshot::Snapshot(const LaunchCall& call, const std::string& symbol, std::string_view cubin,
                   CapturedPtx ptx, ForeignHandles foreign, std::uint64_t limit, GpuWait& wait)
    : foreign_(std::move(foreign)),
      limit_(limit),
      wait_(wait),
      capture_{symbol,        current_gpu().value().model, call.launch, arguments_of(call), cubin,
               std::move(ptx)} {
  CUmodule module = nullptr;
  require(GRIDTUNE_DRIVER(cuFuncGetModule, &module, call.function()), "find its module");
  add_variables(module);
  follow_arguments();
  wait_(longest_queue, "the work before it");
  // Following pointers makes the list longer.
  for (std::size_t i = 0; i < ranges_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    capture_.memory[i].before = download(ranges_[i].begin, ranges_[i].bytes());
    follow_pointers_in(capture_.memory[i].before);
  }
}

const Capture& Snapshot::finish() {
  wait_(longest_launch, "it");
  for (CapturedMemory& memory : capture_.memory) {
    memory.after = download(memory.address, memory.before.size());
    if (memory.after == memory.before) {
      memory.after = memory.before;
      copies_.pop_back();
    }
  }
  return capture_;
}

std::uint64_t Snapshot::bytes() const {
  std::uint64_t sum = capture_.cubin.size() + capture_.ptx.text.size();
  for (const std::string& copy : copies_) {
    sum += copy.size();
  }
  return sum;
}

void Snapshot::add_variables(CUmodule module) {
  for (const ElfSymbol& symbol : ElfImage{capture_.cubin}.variables()) {
    const std::string name{symbol.name};
    const bool is_constant = symbol.section.starts_with(".nv.constant");
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    if ((is_constant || symbol.section.starts_with(".nv.global")) &&
        GRIDTUNE_DRIVER(cuModuleGetGlobal, &address, &bytes, module, name.c_str()) ==
            CUDA_SUCCESS &&
        bytes != 0 && !never_changes(name, bytes)) {
      if (facts_of(address).is_managed != 0) {
        throw Error("its module has the managed variable {}", name);
      }
      add({address, name, is_constant}, bytes);
    }
  }
}

void Snapshot::follow_arguments() {
  for (const std::string& argument : capture_.arguments) {
    for_each_word(argument, [this](std::uint64_t word) {
      if (foreign_.textures.contains(word)) {
        throw Error("it uses a texture or a surface");
      }
      const auto holder = std::ranges::find_if(capture_.memory, [&](const CapturedMemory& memory) {
        return !memory.variable.empty() && ranges_[&memory - capture_.memory.data()].contains(word);
      });
      if (holder != capture_.memory.end()) {
        throw Error("it is given the address of its module's variable {}", holder->variable);
      }
      follow(word);
    });
  }
}

bool Snapshot::follow(std::uint64_t word) {
  if (std::ranges::any_of(ranges_,
                          [word](const AddressRange& range) { return range.contains(word); })) {
    return true;
  }
  const PointerFacts facts = facts_of(word);
  if (facts.memory_type == 0) {
    return false;
  }
  require_own_memory(facts);
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  if (GRIDTUNE_DRIVER(cuMemGetAddressRange, &start, &bytes, word) != CUDA_SUCCESS) {
    return false;
  }
  if (foreign_.ipc_memory.contains(start)) {
    throw Error("it uses another process's memory, through IPC");
  }
  add({start}, bytes);
  return true;
}

void Snapshot::follow_pointers_in(std::string_view bytes) {
  // Plain allocations lie among the libraries, and those of a pool elsewhere.
  const auto library = reinterpret_cast<std::uint64_t>(&facts_of);
  const std::uint64_t known = ranges_.back().begin;
  const auto is_near = [](std::uint64_t a, std::uint64_t b) {
    return a - b + vicinity < 2 * vicinity;
  };
  for_each_word(bytes, [&](std::uint64_t word) {
    if (word < least_address || !(is_near(word, known) || is_near(word, library))) {
      return;
    }
    const std::uint64_t page = word / captured_page_bytes * captured_page_bytes;
    if (!empty_pages_.contains(page) && !follow(word) && facts_of(page).memory_type == 0) {
      empty_pages_.insert(page);
    }
  });
}

void Snapshot::add(CapturedMemory memory, std::uint64_t bytes) {
  if (total_ += bytes; total_ > limit_) {
    throw Error("it reaches more memory than the limit of {:g} MiB, which --limit raises",
                static_cast<double>(limit_) / (1 << 20));
  }
  if (ranges_.size() == max_captured_memories) {
    throw Error("it reaches more than {} allocations and variables", max_captured_memories);
  }
  ranges_.push_back({memory.address, memory.address + bytes});
  capture_.memory.push_back(std::move(memory));
}

std::string_view Snapshot::download(std::uint64_t address, std::uint64_t bytes) {
  std::string& copy = copies_.emplace_back(bytes, '\0');
  // The legacy stream would wait, with no deadline, for what other threads have launched since.
  CUstream stream = nullptr;
  require(GRIDTUNE_DRIVER(cuStreamCreate, &stream, unsigned{CU_STREAM_NON_BLOCKING}),
          "create a stream");
  CUresult result = GRIDTUNE_DRIVER(cuMemcpyDtoHAsync, copy.data(), address, bytes, stream);
  if (result == CUDA_SUCCESS) {
    result = GRIDTUNE_DRIVER(cuStreamSynchronize, stream);
  }
  GRIDTUNE_DRIVER(cuStreamDestroy, stream);
  require(result, "read its memory");
  return copy;
}

}  // namespace gridtune::recorder
