// The C boundary: checks arguments, and turns exceptions into statuses.
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>

#include <gridtune/gridtune.h>

#include "client/lib/handle.hpp"
#include "client/lib/open_handles.hpp"

// The library exports both versions of these functions, whichever default stream it is built with.
#undef gridtune_launch_variant
#undef gridtune_set_variable

namespace {

using namespace gridtune;

// The values of cuda.h.
constexpr std::uintptr_t legacy_stream = 0;
constexpr std::uintptr_t per_thread_stream = 2;

/// The calling thread's message; empty if there is no memory for it. It is not thread_local, since
/// counting puts all of our TLS into the small reserve that every dlopened library shares. Nothing
/// frees it at exit, so it is still there for a query then.
[[gnu::noinline]] std::span<char> last_error() {
  constexpr std::size_t length = 512;
  static pthread_key_t key;
  static const bool has_key = ::pthread_key_create(&key, std::free) == 0;
  if (!has_key) {
    return {};
  }
  void* text = ::pthread_getspecific(key);
  if (text == nullptr) {
    text = std::calloc(length, 1);
    if (text == nullptr || ::pthread_setspecific(key, text) != 0) {
      std::free(text);
      return {};
    }
  }
  return {static_cast<char*>(text), length};
}

gridtune_status fail(gridtune_status status, const char* message) {
  const std::span<char> text = last_error();
  std::snprintf(text.data(), text.size(), "%s", message);
  return status;
}

[[gnu::cold, gnu::noinline]] gridtune_status null_argument(const char* function) {
  const std::span<char> text = last_error();
  std::snprintf(text.data(), text.size(), "%s was given a null pointer", function);
  return GRIDTUNE_INVALID_ARGUMENT;
}

[[gnu::cold, gnu::noinline]] gridtune_status refuse(const gridtune_handle& handle, const Size& size,
                                                    Refusal refusal) {
  const std::span<char> text = last_error();
  std::snprintf(text.data(), text.size(), "%s: no launch for size %ldx%ldx%ld: %s",
                handle.application().kernel.c_str(), static_cast<long>(size.x),
                static_cast<long>(size.y), static_cast<long>(size.z), describe(refusal));
  return GRIDTUNE_REFUSED;
}

[[gnu::cold, gnu::noinline]] void log_answer(gridtune_handle& handle, const Size& size,
                                             const gridtune_answer& answer) {
  const auto origin = static_cast<Origin>(answer.origin);
  const char* reason = handle.answers().reason().c_str();
  if (origin == Origin::default_launch && *reason == '\0') {
    reason = "no winner is verified for this size";
  }
  const gridtune_launch& launch = answer.launch;
  std::fprintf(stderr, "gridtune: %s at %lux%lux%lu: grid %ux%ux%u, block %ux%ux%u (%s%s%s)\n",
               handle.application().kernel.c_str(), size.x, size.y, size.z, launch.grid.x,
               launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z,
               to_string(origin), *reason != '\0' ? ": " : "", reason);
}

/// A cap only shrinks an exact grid, so the largest grid is an exact one or the default's.
std::uint64_t most_blocks(const client::Application& application, const Size& size) {
  std::uint64_t most = 0;
  const auto consider = [&](const Policy& policy) {
    if (Launch launch; Plan{application.contract, policy, application.limits}.launch(
                           size, launch) == Refusal::none) {
      most = std::max(most, launch.blocks());
    }
  };
  consider(application.fallback);
  consider(Policy::exact(application.fallback.block));
  for (const Dim3 block : candidate_blocks(application.contract, application.limits.max_threads)) {
    consider(Policy::exact(block));
  }
  // In several dimensions, a cap can fill max_blocks better than an exact grid that was cut to it,
  // which takes more than half.
  const Contract& contract = application.contract;
  const bool cut = contract.dimensions > 1 && contract.block_limit != 0 && most != 0;
  return cut && most > contract.block_limit / 2 ? contract.block_limit : most;
}

/// The slow path is a function of its own, so that the usual query needs few registers and no size
/// in memory.
[[gnu::noinline]] gridtune_status query_in_general(
    gridtune_handle& handle, uint64_t x, uint64_t y, uint64_t z, gridtune_answer& answer,
    const client::ServedVariant** variant = nullptr) {
  const Size size{x, y, z};
  if (const Refusal refusal = handle.answers().answer(size, answer, variant);
      refusal != Refusal::none) {
    answer = {};
    return refuse(handle, size, refusal);
  }
  handle.count_launch(size, answer.origin == GRIDTUNE_ORIGIN_DEFAULT);
  if (handle.wants_log()) {
    log_answer(handle, size, answer);
  }
  return GRIDTUNE_OK;
}

[[gnu::flatten, gnu::noinline]] gridtune_status query_axes(gridtune_handle& handle, uint64_t x,
                                                           uint64_t y, uint64_t z,
                                                           gridtune_answer& answer) {
  return handle.query_directly(Size{x, y, z}, answer) ? GRIDTUNE_OK
                                                      : query_in_general(handle, x, y, z, answer);
}

template <class Action>
gridtune_status guarded(Action action) {
  try {
    action();
    return GRIDTUNE_OK;
  } catch (const Exception& error) {
    return fail(error.status(), error.what());
  } catch (const std::exception& error) {
    return fail(GRIDTUNE_INTERNAL_ERROR, error.what());
  }
}

/// `describe` makes the application from the options.
template <class Describe>
gridtune_status open(bool sizes_match, const gridtune_options* options, gridtune_handle*& handle,
                     Describe describe) {
  if (!sizes_match || (options != nullptr && options->struct_size != sizeof *options)) {
    return fail(GRIDTUNE_INVALID_ARGUMENT,
                "a struct_size is not set, or comes from headers newer than this libgridtune");
  }
  const gridtune_options given = options != nullptr ? *options : gridtune_options{};
  return guarded([&] {
    handle = new gridtune_handle{describe(given), given};
    client::note_opened(handle);
  });
}

const client::ServedVariant& served(const gridtune_variant* variant) {
  return *static_cast<const client::ServedVariant*>(variant);
}

gridtune_status set_variable_on(std::uintptr_t stream, gridtune_handle* handle, const char* name,
                                const void* bytes, uint64_t size) {
  if (handle == nullptr || name == nullptr || bytes == nullptr) {
    return null_argument("gridtune_set_variable");
  }
  return guarded([&] {
    handle->modules().set_variable(name, {static_cast<const char*>(bytes), size},
                                   reinterpret_cast<void*>(stream));
  });
}

}  // namespace

extern "C" {

gridtune_status gridtune_open(const gridtune_contract* contract, const gridtune_options* options,
                              gridtune_handle** handle) {
  if (handle != nullptr) {
    *handle = nullptr;
  }
  if (contract == nullptr || handle == nullptr) {
    return null_argument("gridtune_open");
  }
  return open(
      contract->struct_size == sizeof *contract, options, *handle,
      [contract](const auto& given) { return client::describe_application(*contract, given); });
}

void gridtune_close(gridtune_handle* handle) {
  if (handle == nullptr) {
    return;
  }
  handle->report_now();
  if (client::note_closed(handle)) {
    delete handle;
  }
}

[[gnu::flatten]] gridtune_status gridtune_query(gridtune_handle* handle, uint64_t x, uint64_t y,
                                                uint64_t z, gridtune_answer* answer) {
  if (handle == nullptr || answer == nullptr) {
    return null_argument("gridtune_query");
  }
  if (y != 1 || z != 1) {
    return query_axes(*handle, x, y, z, *answer);
  }
  return handle->query_directly(x, *answer) ? GRIDTUNE_OK
                                            : query_in_general(*handle, x, 1, 1, *answer);
}

gridtune_status gridtune_max_grid(gridtune_handle* handle, uint64_t x, uint64_t y, uint64_t z,
                                  uint64_t* blocks) {
  if (handle == nullptr || blocks == nullptr) {
    return null_argument("gridtune_max_grid");
  }
  if (const auto& code = handle->application().default_variant;
      code && code->parameter_count != 0) {
    return fail(GRIDTUNE_INVALID_ARGUMENT,
                "variants that have yet to win have unknown grids; declare max_blocks");
  }
  gridtune_answer answer{};
  if (const Refusal refusal = handle->answers().answer({x, y, z}, answer);
      refusal != Refusal::none) {
    return refuse(*handle, {x, y, z}, refusal);
  }
  return guarded([&] { *blocks = most_blocks(handle->application(), {x, y, z}); });
}

gridtune_status gridtune_freeze(gridtune_handle* handle, int frozen) {
  if (handle == nullptr) {
    return null_argument("gridtune_freeze");
  }
  handle->freeze(frozen != 0);
  return GRIDTUNE_OK;
}

const char* gridtune_explain(gridtune_handle* handle) {
  return handle != nullptr ? handle->answers().reason().c_str() : "the handle is null";
}

const char* gridtune_last_error() {
  const std::span<char> text = last_error();
  return text.empty() ? "out of memory" : text.data();
}

const char* gridtune_version() { return GRIDTUNE_VERSION; }

gridtune_status gridtune_open_by_name(const char* name, const gridtune_options* options,
                                      gridtune_handle** handle) {
  if (handle != nullptr) {
    *handle = nullptr;
  }
  if (name == nullptr || handle == nullptr) {
    return null_argument("gridtune_open_by_name");
  }
  return open(true, options, *handle,
              [name](const auto& given) { return client::describe_by_name(name, given); });
}

gridtune_status gridtune_query_variant(gridtune_handle* handle, uint64_t x, uint64_t y, uint64_t z,
                                       gridtune_answer* answer, const gridtune_variant** variant) {
  if (handle == nullptr || answer == nullptr || variant == nullptr) {
    return null_argument("gridtune_query_variant");
  }
  if (!handle->application().default_variant) {
    return fail(GRIDTUNE_INVALID_ARGUMENT, "only a handle that was opened by name has variants");
  }
  const client::ServedVariant* found = nullptr;
  const gridtune_status status = query_in_general(*handle, x, y, z, *answer, &found);
  *variant = found;
  return status;
}

gridtune_status gridtune_load_variant(gridtune_handle* handle, const gridtune_variant* variant,
                                      void** function) {
  if (handle == nullptr || variant == nullptr || function == nullptr) {
    return null_argument("gridtune_load_variant");
  }
  return guarded([&] { *function = handle->modules().function(served(variant)); });
}

gridtune_status gridtune_launch_variant(gridtune_handle* handle, const gridtune_variant* variant,
                                        const gridtune_launch* launch, void* stream,
                                        void** arguments) {
  if (handle == nullptr || variant == nullptr || launch == nullptr) {
    return null_argument("gridtune_launch_variant");
  }
  return launch->grid.x == 0 ? GRIDTUNE_OK : guarded([&] {
    handle->modules().launch(served(variant), *launch, stream, arguments);
  });
}

gridtune_status gridtune_launch_variant_per_thread(gridtune_handle* handle,
                                                   const gridtune_variant* variant,
                                                   const gridtune_launch* launch, void* stream,
                                                   void** arguments) {
  return gridtune_launch_variant(
      handle, variant, launch,
      stream != nullptr ? stream : reinterpret_cast<void*>(per_thread_stream), arguments);
}

gridtune_status gridtune_set_variable(gridtune_handle* handle, const char* name, const void* bytes,
                                      uint64_t size) {
  return set_variable_on(legacy_stream, handle, name, bytes, size);
}

gridtune_status gridtune_set_variable_per_thread(gridtune_handle* handle, const char* name,
                                                 const void* bytes, uint64_t size) {
  return set_variable_on(per_thread_stream, handle, name, bytes, size);
}

}  // extern "C"
