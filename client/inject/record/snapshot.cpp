#include "client/inject/record/snapshot.hpp"

#include <algorithm>
#include <numeric>

#include "client/cuda/driver.hpp"
#include "client/formats/elf/elf_image.hpp"
#include "client/inject/record/pointer_facts.hpp"

namespace gridtune::inject {
namespace {

/// A word in memory is asked about only if it lies this near to an address that is known.
constexpr std::uint64_t vicinity = std::uint64_t{1} << 39U;

/// A snapshot stalls the program, and a kernel may be waiting for the host. So the waits for the
/// GPU's earlier work and for the launch itself have deadlines.
constexpr std::chrono::seconds longest_queue{60};
constexpr std::chrono::seconds longest_launch{3};

/// What a kernel reaches is rounded to the alignment of an allocation.
constexpr std::uint64_t reach_unit = 256;
/// Memory that stays on the GPU is searched for pointers in pieces of this size.
constexpr std::uint64_t scanned_bytes = 16 << 20;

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

std::optional<AddressRange> piece_at(std::uint64_t address) {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  return GRIDTUNE_DRIVER(cuMemGetAddressRange, &start, &bytes, address) == CUDA_SUCCESS &&
                 bytes != 0
             ? std::optional{AddressRange{start, start + bytes}}
             : std::nullopt;
}

/// An array may be mapped in pieces that lie side by side within one reserved range. This takes in
/// as many of them as `wanted` touches.
AddressRange with_neighbours(AddressRange mapped, const AddressRange& wanted) {
  const AddressRange reserved = facts_of(mapped.begin).reserved();
  while (mapped.end < std::min(wanted.end, reserved.end) && piece_at(mapped.end)) {
    mapped.end = piece_at(mapped.end).value().end;
  }
  while (mapped.begin > std::max(wanted.begin, reserved.begin) && piece_at(mapped.begin - 1)) {
    mapped.begin = piece_at(mapped.begin - 1).value().begin;
  }
  return mapped;
}

}  // namespace

Snapshot::Snapshot(const LaunchCall& call, Source source, GpuWait& wait)
    : foreign_(std::move(source.foreign)),
      limit_(source.limit),
      capture_{source.symbol,
               current_gpu().value().model,
               call.launch,
               arguments_of(call),
               source.cubin,
               {source.code.module ? source.code.module->text : "",
                source.code.module ? "" : source.code.problem}} {
  capture_.has_output = false;
  capture_.store = std::move(source.store);
  CUmodule module = nullptr;
  require(GRIDTUNE_DRIVER(cuFuncGetModule, &module, call.function()), "find its module");
  const ptx::Reach* proved = source.is_for_proof ? &source.code.reach.value() : nullptr;
  const ptx::Reach* reach = proved != nullptr && proved->is_known() ? proved : nullptr;
  add_variables(module, reach);
  if (reach != nullptr) {
    for (const ptx::ReachedArray& array : reach->arrays(call.launch, capture_.arguments)) {
      const std::string_view argument = capture_.arguments.at(array.pointer.parameter);
      follow_argument(word_at<std::uint64_t>(argument.substr(array.pointer.offset), 0), &array);
    }
  } else {
    for (const std::string& argument : capture_.arguments) {
      for_each_word(argument, [this](std::uint64_t word) { follow_argument(word, nullptr); });
    }
  }
  wait(longest_queue, "the work before it");
  // Following pointers makes the list longer.
  for (std::size_t i = 0; i < parts_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    copy_before(i, proved == nullptr || proved->may_load_pointers());
  }
}

void Snapshot::copy_before(std::size_t part, bool may_hold_pointers) {
  const AddressRange range = parts_[part].range;
  const bool is_held =
      !capture_.store.empty() && !parts_[part].memory.is_constant &&
      MemoryCopy::is_worth_holding(range.bytes() * (parts_[part].is_written ? 2 : 1));
  const MemoryCopy& copy =
      *(parts_[part].before = &copies_.emplace_back(range, is_held ? capture_.store : ""));
  if (may_hold_pointers && !is_held) {
    follow_pointers_in(copy.bytes());
  }
  for (std::uint64_t at = range.begin; may_hold_pointers && is_held && at < range.end;
       at += scanned_bytes) {
    follow_pointers_in(MemoryCopy{{at, std::min(at + scanned_bytes, range.end)}, ""}.bytes());
  }
}

void Snapshot::add_output(GpuWait& wait) {
  wait(longest_launch, "it");
  for (Part& part : parts_) {
    const bool is_held = part.before->held_as().has_value();
    part.after = part.is_written ? &copies_.emplace_back(part.range, is_held ? capture_.store : "")
                                 : nullptr;
    if (part.is_written && !is_held && part.after->bytes() == part.before->bytes()) {
      part.after = nullptr;
      copies_.pop_back();
    }
  }
  capture_.has_output = true;
}

std::uint64_t Snapshot::bytes() const {
  std::uint64_t sum = capture_.cubin.size() + capture_.ptx.text.size();
  for (const MemoryCopy& copy : copies_) {
    sum += copy.size();
  }
  return sum;
}

bool Snapshot::is_held() const {
  return std::ranges::any_of(copies_,
                             [](const MemoryCopy& copy) { return copy.held_as().has_value(); });
}

void Snapshot::write(const std::string& path) {
  for (const Part& part : parts_) {
    const MemoryCopy& after = part.after != nullptr ? *part.after : *part.before;
    CapturedMemory& memory = capture_.memory.emplace_back(part.memory);
    memory.address = part.range.begin;
    memory.before = part.before->bytes();
    memory.after = after.bytes();
    if (const auto before = part.before->held_as()) {
      memory.held = {after.size(), *before, after.held_as().value()};
    }
  }
  capture_.store = is_held() ? capture_.store : "";
  Replacement file{path, Readers::owner};
  write_capture(capture_, [&file](std::string_view part) { file.file().write(part); });
  file.commit();
  std::ranges::for_each(copies_, &MemoryCopy::free_host_memory);
}

void Snapshot::add_variables(CUmodule module, const ptx::Reach* reach) {
  for (const ElfSymbol& symbol : ElfImage{capture_.cubin}.variables()) {
    const std::string name{symbol.name};
    const bool is_constant = symbol.section.starts_with(".nv.constant");
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    if ((is_constant || symbol.section.starts_with(".nv.global")) &&
        GRIDTUNE_DRIVER(cuModuleGetGlobal, &address, &bytes, module, name.c_str()) ==
            CUDA_SUCCESS &&
        bytes != 0 && !never_changes(name, bytes)) {
      variables_.emplace(name, AddressRange{address, address + bytes});
      // The linker puts a prefix before the name of a static variable.
      const auto is_it = [&name](const auto& used) { return name.ends_with(used.first); };
      if (reach != nullptr && std::ranges::none_of(reach->variables(), is_it)) {
        continue;
      }
      if (facts_of(address).is_managed != 0) {
        throw Error("its module has the managed variable {}", name);
      }
      add({variables_.at(name), {.variable = name, .is_constant = is_constant}, !is_constant});
    }
  }
}

void Snapshot::follow_argument(std::uint64_t word, const ptx::ReachedArray* reached) {
  if (foreign_.textures.contains(word)) {
    throw Error("it uses a texture or a surface");
  }
  for (const auto& [name, range] : variables_) {
    if (range.contains(word)) {
      throw Error("it is given the address of its module's variable {}", name);
    }
  }
  follow(word, reached);
}

bool Snapshot::follow(std::uint64_t word, const ptx::ReachedArray* reached) {
  if (reached == nullptr &&
      std::ranges::any_of(parts_, [word](const Part& part) { return part.range.contains(word); })) {
    return true;
  }
  const PointerFacts facts = facts_of(word);
  if (facts.memory_type == 0) {
    return false;
  }
  require_own_memory(facts);
  const auto piece = piece_at(word);
  if (!piece) {
    return false;
  }
  if (foreign_.ipc_memory.contains(piece->begin)) {
    throw Error("it uses another process's memory, through IPC");
  }
  // An index that the code does not bound may be negative, but seldom by more than a piece.
  AddressRange wanted{piece->begin, UINT64_MAX};
  if (reached != nullptr) {
    const bool is_far = std::cmp_greater(-reached->begin, limit_);
    wanted = AddressRange{is_far ? piece->begin : word + std::min<std::int64_t>(reached->begin, 0),
                          word + std::max<std::int64_t>(reached->end, 1)}
                 .widened(reach_unit);
  }
  const AddressRange mapped = with_neighbours(*piece, wanted);
  add({.range = {std::max(mapped.begin, wanted.begin), std::min(mapped.end, wanted.end)},
       .is_written = reached == nullptr || reached->is_written});
  return true;
}

void Snapshot::follow_pointers_in(std::string_view bytes) {
  // Plain allocations lie among the libraries, and those of a pool elsewhere.
  const auto library = reinterpret_cast<std::uint64_t>(&facts_of);
  const std::uint64_t known = parts_.back().range.begin;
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

/// Parts that overlap become one. One that is copied already stays, and the new one gives way.
void Snapshot::add(Part part) {
  std::erase_if(parts_, [&part](const Part& other) {
    const bool overlaps = other.range.begin < part.range.end && part.range.begin < other.range.end;
    if (overlaps && other.before != nullptr) {
      part.range.end = other.range.begin;
    } else if (overlaps) {
      part.range = {std::min(part.range.begin, other.range.begin),
                    std::max(part.range.end, other.range.end)};
      part.is_written = part.is_written || other.is_written;
    }
    return overlaps && other.before == nullptr;
  });
  parts_.push_back(std::move(part));
  const auto plus_bytes = [](std::uint64_t sum, const Part& each) {
    return sum + each.range.bytes();
  };
  if (std::accumulate(parts_.begin(), parts_.end(), std::uint64_t{0}, plus_bytes) > limit_) {
    throw Error("it reaches more memory than the limit of {:.0f} MiB, which --limit raises",
                static_cast<double>(limit_) / (1 << 20));
  }
  if (parts_.size() > max_captured_memories) {
    throw Error("it reaches more than {} allocations and variables", max_captured_memories);
  }
}

}  // namespace gridtune::inject
