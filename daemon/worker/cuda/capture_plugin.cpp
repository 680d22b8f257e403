#include "daemon/worker/cuda/capture_plugin.hpp"

#include <algorithm>
#include <map>

#include "client/cuda/toolkit/shared_allocation.hpp"
#include "client/formats/capture/segments.hpp"
#include "client/model/text.hpp"
#include "client/system/process/descriptor_store.hpp"
#include "daemon/worker/cuda/errors.hpp"
#include "daemon/worker/cuda/fixed_memory.hpp"
#include "daemon/worker/cuda/module.hpp"
#include "daemon/worker/kernels/capture_spec.hpp"

namespace gridtune::worker {
namespace {

/// Each scrambled input costs an upload of all memory for every verification.
constexpr std::size_t most_scrambled_segments = 8;
/// The bytes between allocations. As floats they are just below zero, and huge, so that a
/// read past the end of an array shows in a minimum, a maximum or a sum.
constexpr double recorded_gap_byte = 0xa5;
constexpr double scrambled_gap_byte = 0x7f;

/// The data that a `CaptureInput` names.
struct Input {
  const std::vector<std::string>* arguments = nullptr;
  std::map<std::uint64_t, std::string_view> scrambled;  ///< by the segments' addresses
};

class CapturedKernel final : public Kernel {
 public:
  CapturedKernel(KernelSpec spec, const Capture& capture, const std::vector<Segment>& segments,
                 const Module& module, Input input)
      : Kernel(std::move(spec)),
        function_(module.function(capture.symbol)),
        capture_(capture),
        segments_(segments),
        module_(module),
        input_(std::move(input)) {}

  [[nodiscard]] std::vector<Instance> instances() const override { return {{function_}}; }
  [[nodiscard]] std::span<const std::vector<std::string>> other_calls() const override {
    return capture_.other_calls;
  }

  void declare(Declarer& declarer, const Size& /*size*/, const Launch& launch) const override {
    std::uint32_t id = 0;
    const auto add = [&](BufferSpec buffer) {
      buffer.id = id++;
      buffer.fill = GRIDTUNE_FILL_CONSTANT;
      buffer.low = input_.scrambled.empty() ? recorded_gap_byte : scrambled_gap_byte;
      declarer.add_buffer(buffer);
    };
    for (const Segment& segment : segments_) {
      add(buffer_for(segment));
    }
    for (const AddressRange& gap : capture_.gaps()) {
      add({.name = "memory between the allocations", .count = gap.bytes(), .address = gap.begin});
    }
    for (const CapturedMemory& memory : capture_.memory) {
      if (memory.is_constant) {
        declarer.set_variable(variable(memory.variable), memory.before);
      }
    }
    const std::vector<std::string_view> arguments{input_.arguments->begin(),
                                                  input_.arguments->end()};
    declarer.add_step(GRIDTUNE_PHASE_MAIN, function_, launch, arguments);
  }

 private:
  [[nodiscard]] BufferSpec buffer_for(const Segment& segment) const {
    const bool is_recorded =
        capture_.has_output && input_.scrambled.empty() && input_.arguments == &capture_.arguments;
    const auto found = input_.scrambled.find(segment.address);
    // Another input may change what the recorded one did not.
    const bool stays = is_recorded && segment.after.data() == segment.before.data();
    return {
        .name = segment.name,
        .type = segment.compared,
        .role = stays ? GRIDTUNE_IN : GRIDTUNE_INOUT,
        .count = segment.elements(),
        .contents = found != input_.scrambled.end() ? found->second : segment.before,
        .expected = is_recorded && !stays ? segment.after : std::string_view{},
        .address = segment.variable.empty() ? segment.address : variable(segment.variable).address};
  }

  [[nodiscard]] Variable variable(const std::string& name) const {
    const auto found = module_.variable(name);
    if (!found) {
      throw Error("the captured module has no variable \"{}\"", name);
    }
    return *found;
  }

  CUfunction function_;
  const Capture& capture_;
  const std::vector<Segment>& segments_;
  const Module& module_;
  Input input_;
};

class CapturePlugin final : public Plugin {
 public:
  explicit CapturePlugin(const std::string& path)
      : Plugin(path),
        archive_(bytes()),
        capture_(read_capture(archive_)),
        segments_(segments_of(capture_)),
        memory_(capture_.pages()) {
    KernelSpec spec = capture_spec(capture_);
    std::vector<const Segment*> largest;
    std::ranges::transform(segments_, std::back_inserter(largest),
                           [](const Segment& each) { return &each; });
    std::ranges::stable_sort(largest, std::greater{},
                             [](const Segment* each) { return each->bytes; });
    largest.resize(std::min(largest.size(), most_scrambled_segments));
    for (const Segment* segment : largest) {
      spec.capture.other_inputs.push_back({.scrambled = {segment->name}});
    }
    for (std::uint32_t i = 0; i < capture_.other_calls.size(); ++i) {
      spec.capture.other_inputs.push_back({.call = i});
    }
    add(std::move(spec));
  }

  void inspect(const WorkerRequest& /*request*/) override { archive_.verify(); }
  [[nodiscard]] bool holds_addresses() const override { return true; }
  void before_context() override { memory_.reserve(); }
  KernelPtx ptx(const WorkerRequest& /*request*/) override {
    return {capture_.ptx.text, capture_.symbol, std::string{capture_.cubin}};
  }

  const Kernel& kernel(std::size_t /*index*/, const WorkerRequest& request,
                       const DeviceModel& device) override {
    // The driver compiles PTX for a newer GPU, as it would for the program.
    const bool has_cubin = device.compute_major == capture_.device.compute_major;
    if (!has_cubin &&
        (capture_.ptx.text.empty() || device.compute_major < capture_.device.compute_major)) {
      throw Error("it was captured on {}, whose code does not run on {}", capture_.device.name,
                  device.name);
    }
    memory_.map();
    if (!module_) {
      map_held_copies();
      module_.emplace(has_cubin ? capture_.cubin : capture_.ptx.text);
    }
    const bool has_tolerance = request.capture_input.has_tolerance;
    if (has_tolerance && typed_segments_.empty()) {
      std::ranges::transform(
          segments_, std::back_inserter(typed_segments_),
          [this](const Segment& each) { return with_guessed_type(on_host(each)); });
    }
    return kernels_
        .try_emplace(request.capture_input, specs().front(), capture_,
                     has_tolerance ? typed_segments_ : segments_, *module_,
                     input_for(request.capture_input))
        .first->second;
  }

 private:
  /// The views of held memory then lead to the GPU, which an upload takes too.
  void map_held_copies() {
    const auto view_of = [this](std::uint32_t number, std::uint64_t bytes) {
      if (!held_.contains(number)) {
        const FileDescriptor file = DescriptorStore::get(capture_.store, number);
        if (!file) {
          throw Error("its memory was kept on the GPU, where there was no room for it later");
        }
        held_.try_emplace(number, file, bytes);
      }
      return std::string_view{reinterpret_cast<const char*>(held_.at(number).address()), bytes};
    };
    for (CapturedMemory& memory : capture_.memory) {
      if (memory.held) {
        memory.before = view_of(memory.held->before, memory.held->bytes);
        memory.after = view_of(memory.held->after, memory.held->bytes);
      }
    }
    segments_ = segments_of(capture_);
  }

  Segment on_host(Segment segment) {
    const auto holds_it = [&](const CapturedMemory& each) {
      return each.held && each.range().contains(segment.address);
    };
    if (std::ranges::none_of(capture_.memory, holds_it)) {
      return segment;
    }
    for (std::string_view* view : {&segment.before, &segment.after}) {
      std::string& copy = downloads_[view->data()];
      if (copy.empty()) {
        copy.resize(view->size());
        check(cudaMemcpy(copy.data(), view->data(), view->size(), cudaMemcpyDefault),
              "copy from the device");
      }
      *view = copy;
    }
    return segment;
  }

  Input input_for(const CaptureInput& wanted) {
    Input input{wanted.call ? &capture_.other_calls.at(*wanted.call) : &capture_.arguments};
    for (const Segment& segment : segments_) {
      if (std::ranges::count(wanted.scrambled, segment.name) != 0) {
        std::string& bytes = scrambled_[&segment];
        if (bytes.empty()) {
          bytes = scrambled(capture_, on_host(segment));
        }
        input.scrambled[segment.address] = bytes;
      }
    }
    return input;
  }

  Archive archive_;
  Capture capture_;
  std::vector<Segment> segments_;
  std::vector<Segment> typed_segments_;
  std::map<std::uint32_t, SharedAllocation> held_;
  std::map<const char*, std::string> downloads_;
  FixedMemory memory_;
  std::optional<Module> module_;
  std::map<const Segment*, std::string> scrambled_;
  std::map<CaptureInput, CapturedKernel> kernels_;
};

}  // namespace

std::unique_ptr<Plugin> load_capture_plugin(const std::string& path) {
  return std::make_unique<CapturePlugin>(path);
}

}  // namespace gridtune::worker
