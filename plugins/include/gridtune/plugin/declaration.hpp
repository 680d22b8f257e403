// The state of one call of a plugin's `arguments` function: its buffers and its steps.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <gridtune/plugin_abi.h>

namespace gridtune::detail {

struct DeclaredBuffer {
  gridtune_buffer abi{};
  std::string name;
  std::uint64_t elements = 0;  ///< of the author's type, where `abi.count` counts scalars
  bool opaque = false;         ///< a struct whose scalar type is unknown
  bool placed = false;         ///< the host has seen it, so it can no longer change
  std::uint64_t address = 0;

  [[nodiscard]] std::string label() const {
    return name.empty() ? "buffer " + std::to_string(abi.id + 1) : name;
  }
};

/// While one exists, `in`, `out`, `finish` and the rest append to it.
class Declaration {
 public:
  /// `rerun` calls the author's function again, with the same size and launch.
  Declaration(const gridtune_host& host, std::function<void()> rerun)
      : host_(&host), rerun_(std::move(rerun)) {}
  ~Declaration() { innermost() = outer_; }

  Declaration(const Declaration&) = delete;
  Declaration& operator=(const Declaration&) = delete;

  static Declaration& current() {
    if (innermost() == nullptr) {
      throw std::logic_error("buffers and steps can be declared only inside arguments()");
    }
    return *innermost();
  }

  std::uint32_t add_buffer(gridtune_role role, std::uint64_t elements) {
    if (buffers_.size() == max_buffers) {
      throw std::length_error("a kernel has at most 256 buffers");
    }
    DeclaredBuffer& buffer = buffers_.emplace_back();
    buffer.abi.struct_size = sizeof buffer.abi;
    buffer.abi.id = static_cast<std::uint32_t>(buffers_.size() - 1);
    buffer.abi.role = role;
    buffer.elements = elements;
    return buffer.abi.id;
  }

  DeclaredBuffer& modify(std::uint32_t id, const char* modifier) {
    DeclaredBuffer& buffer = buffers_.at(id);
    if (buffer.placed) {
      throw std::logic_error(buffer.label() + ": " + modifier +
                             "() comes after its pointer was taken; call it earlier");
    }
    return buffer;
  }

  void name_after_argument(std::uint32_t id, std::size_t position) {
    DeclaredBuffer& buffer = buffers_.at(id);
    if (!buffer.placed && buffer.name.empty()) {
      buffer.name = "argument " + std::to_string(position);
    }
  }

  std::uint64_t address(std::uint32_t id) {
    DeclaredBuffer& buffer = buffers_.at(id);
    if (!buffer.placed && host_ != nullptr) {
      place(buffer);
    }
    return buffer.address;
  }

  /// Where to write the buffer's values if this run is meant to generate them; otherwise null.
  [[nodiscard]] void* values_wanted(std::uint32_t id) const {
    return id == wanted_id_ ? wanted_values_ : nullptr;
  }

  void copy_to_symbol(const void* symbol, const void* bytes, std::uint64_t size) const {
    if (host_ != nullptr) {
      host_->constant(host_->self, symbol, bytes, size);
    }
  }

  /// Steps wait until `submit`, so that their buffers can still be named after their arguments.
  void add_step(std::function<void(const gridtune_host&)> step) {
    steps_.push_back(std::move(step));
  }

  void submit() {
    for (const DeclaredBuffer& buffer : buffers_) {
      address(buffer.abi.id);
    }
    for (const auto& step : steps_) {
      step(*host_);
    }
  }

 private:
  static constexpr std::size_t max_buffers = 256;  // the ABI's limit on ids

  struct Generation {
    const Declaration* declaration;
    std::uint32_t id;
    std::exception_ptr failure;
  };

  Declaration(std::uint32_t wanted_id, void* values)
      : wanted_id_(wanted_id), wanted_values_(values) {}

  static Declaration*& innermost() {
    thread_local Declaration* declaration = nullptr;
    return declaration;
  }

  /// The host asks for values after the author's function has returned, when whatever a generator
  /// captured by reference is gone. So no generator is kept: the function runs again, unseen by
  /// the host, and the generator is called on the spot.
  static void generate(void* context, void* values) noexcept {
    Generation& generation = *static_cast<Generation*>(context);
    try {
      const Declaration generating{generation.id, values};
      generation.declaration->rerun_();
    } catch (...) {
      generation.failure = std::current_exception();
    }
  }

  void require_complete(const DeclaredBuffer& buffer) const {
    const bool filled = buffer.abi.role == GRIDTUNE_IN || buffer.abi.role == GRIDTUNE_INOUT;
    if (buffer.opaque && filled && buffer.abi.fill == GRIDTUNE_FILL_USUAL) {
      throw std::logic_error(buffer.name +
                             " holds structs: say how to fill them, with made_of<Scalar>(), "
                             "generate() or zeroed()");
    }
    for (const DeclaredBuffer& other : buffers_) {
      if (other.placed && other.name == buffer.name) {
        throw std::logic_error("two buffers are named " + buffer.name);
      }
    }
  }

  void place(DeclaredBuffer& buffer) {
    buffer.name = buffer.label();
    require_complete(buffer);
    Generation generation{this, buffer.abi.id, nullptr};
    gridtune_buffer request = buffer.abi;
    request.name = buffer.name.c_str();
    if (request.fill == GRIDTUNE_FILL_HOST) {
      request.generate = generate;
      request.generate_context = &generation;
    }
    buffer.address = host_->buffer(host_->self, &request);
    buffer.placed = true;
    if (generation.failure) {
      std::rethrow_exception(generation.failure);
    }
  }

  Declaration* outer_ = std::exchange(innermost(), this);
  const gridtune_host* host_ = nullptr;  ///< null while generating
  std::function<void()> rerun_;
  std::uint32_t wanted_id_ = 0;
  void* wanted_values_ = nullptr;
  std::vector<DeclaredBuffer> buffers_;
  std::vector<std::function<void(const gridtune_host&)>> steps_;
};

}  // namespace gridtune::detail
