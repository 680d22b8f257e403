#include "client/inject/record/recorder.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <map>
#include <string_view>

#include "client/cuda/toolkit/cupti_library.hpp"
#include "client/inject/kernels/own_calls.hpp"
#include "client/inject/record/capturer.hpp"

namespace gridtune::inject {
namespace {

constexpr std::size_t buffer_bytes = 1 << 20;

enum class Call : std::uint8_t {
  ignored,
  launch,
  cooperative_launch,
  extended_launch,
  graph_launch,
  graph_destroyed,
  graph_capture_begins,
  graph_capture_ends,
  wait,
  // These matter only to captures.
  texture_made,
  texture_destroyed,
  ipc_opened,
  ipc_closed,
  allocation,
  pitched_allocation,
  array,
  array_3d,
  allocation_node,
};

/// Calls are matched by name, since each has ids of its own for later versions and for per-thread
/// streams.
Call call_named(std::string_view name) {
  static const std::map<std::string_view, Call> calls{
      {"cuLaunchKernel", Call::launch},
      {"cuLaunchCooperativeKernel", Call::cooperative_launch},
      {"cuLaunchKernelEx", Call::extended_launch},
      {"cuGraphLaunch", Call::graph_launch},
      {"cuGraphExecDestroy", Call::graph_destroyed},
      {"cuStreamBeginCapture", Call::graph_capture_begins},
      {"cuStreamBeginCaptureToGraph", Call::graph_capture_begins},
      {"cuStreamEndCapture", Call::graph_capture_ends},
      {"cuCtxSynchronize", Call::wait},
      {"cuStreamSynchronize", Call::wait},
      {"cuEventSynchronize", Call::wait},
      {"cuMemcpyDtoH", Call::wait},
      {"cuTexObjectCreate", Call::texture_made},
      {"cuSurfObjectCreate", Call::texture_made},
      {"cuTexObjectDestroy", Call::texture_destroyed},
      {"cuSurfObjectDestroy", Call::texture_destroyed},
      {"cuIpcOpenMemHandle", Call::ipc_opened},
      {"cuIpcCloseMemHandle", Call::ipc_closed},
      {"cuMemAlloc", Call::allocation},
      {"cuMemAllocAsync", Call::allocation},
      {"cuMemAllocFromPoolAsync", Call::allocation},
      {"cuMemCreate", Call::allocation},
      {"cuMemAllocPitch", Call::pitched_allocation},
      {"cuArrayCreate", Call::array},
      {"cuArray3DCreate", Call::array_3d},
      {"cuMipmappedArrayCreate", Call::array_3d},
      {"cuGraphAddMemAllocNode", Call::allocation_node},
  };
  const auto found = calls.find(name.substr(0, name.find('_')));
  return found != calls.end() ? found->second : Call::ignored;
}

template <class T>
T first_parameter(const CUpti_CallbackData& data) {
  return *static_cast<const T*>(data.functionParams);
}

LaunchCall launch_call_of(Call call, const CUpti_CallbackData& data) {
  if (call == Call::extended_launch) {
    const auto given = first_parameter<cuLaunchKernelEx_params>(data);
    return LaunchCall::extended(given.config, given.f, given.kernelParams, given.extra);
  }
  // The parameters of a plain launch begin with these.
  const auto given = first_parameter<cuLaunchCooperativeKernel_params>(data);
  return {given.f,
          LaunchCall::launch_in(given),
          given.hStream,
          given.kernelParams,
          call == Call::launch ? first_parameter<cuLaunchKernel_params>(data).extra : nullptr,
          call == Call::cooperative_launch};
}

/// At least as many as the call takes. The calls of a kind begin with the same parameters.
std::uint64_t bytes_wanted(Call call, const CUpti_CallbackData& data) {
  constexpr std::uint64_t texel_bytes = 32;  // four floats, and their share of a mipmap
  const auto extent = [](std::size_t given) { return std::max<std::uint64_t>(given, 1); };
  switch (call) {
    case Call::pitched_allocation: {
      const auto given = first_parameter<cuMemAllocPitch_v2_params>(data);
      return given.WidthInBytes * given.Height;
    }
    case Call::array: {
      const auto* array = first_parameter<cuArrayCreate_v2_params>(data).pAllocateArray;
      return array != nullptr ? texel_bytes * array->Width * extent(array->Height) : 0;
    }
    case Call::array_3d: {
      const auto* array = first_parameter<cuArray3DCreate_v2_params>(data).pAllocateArray;
      return array != nullptr
                 ? texel_bytes * array->Width * extent(array->Height) * extent(array->Depth)
                 : 0;
    }
    case Call::allocation_node: {
      const auto* node = first_parameter<cuGraphAddMemAllocNode_params>(data).nodeParams;
      return node != nullptr ? node->bytesize : 0;
    }
    default:
      return first_parameter<cuMemAlloc_v2_params>(data).bytesize;
  }
}

class Recorder final : public Watcher {
 public:
  Recorder(const std::string& folder, ModuleImages& images) : log_(folder), survey_(log_) {
    if (RecordSettings settings = read_settings(folder); settings.captures || settings.proves) {
      capturer_.emplace(std::move(settings), log_, survey_, tracer_, images, open_graphs_);
    }
  }

  void served(const std::string& symbol, const ServedLaunch& served) override {
    guarded([&] { survey_.note_served(symbol, served); });
  }

  void instantiated(CUgraphExec graph, std::span<const GraphKernel> kernels) override {
    if (capturer_) {
      as_own_calls([&] { capturer_->note_graph(graph, kernels); });
    }
  }

  /// The first problem is noted, and the program goes on.
  template <class Work>
  void guarded(Work work) noexcept {
    const int programs_errno = errno;
    try {
      work();
    } catch (const std::exception& error) {
      note(error);
    }
    errno = programs_errno;
  }

  template <class Work>
  void as_own_calls(Work work) noexcept {
    if (!std::exchange(is_in_recorder, true)) {
      guarded(work);
      is_in_recorder = false;
    }
  }

  void subscribe(CUpti_CallbackFunc callback) {
    CUpti_SubscriberHandle subscriber = nullptr;
    GRIDTUNE_CUPTI_CALL(cuptiSubscribe, &subscriber, callback, nullptr);
    const auto enable = [subscriber](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
      GRIDTUNE_CUPTI_CALL(cuptiEnableCallback, 1, subscriber, domain, id);
    };
    const auto name_of = GRIDTUNE_CUPTI_FUNCTION(cuptiGetCallbackName);
    for (CUpti_CallbackId id = 1; id < calls_.size(); ++id) {
      const char* name = nullptr;
      if (name_of(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name != nullptr) {
        calls_.at(id) = {call_named(name), std::string_view{name}.ends_with("_ptsz")};
      }
      if (calls_.at(id).call != Call::ignored && (capturer_ || calls_.at(id).call <= Call::wait)) {
        enable(CUPTI_CB_DOMAIN_DRIVER_API, id);
      }
    }
    enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
    enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    if (capturer_) {
      enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
    }
  }

  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
      const auto& module = *static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
      if (!is_loading_a_rewrite) {
        capturer_->note_cubin({module.pCubin, module.cubinSize});
      }
      return;
    }
    survey_.forget_functions();
    if (capturer_) {
      capturer_->forget_functions();
    }
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
      tracer_.flush();
    }
  }

  void on_entry(CUpti_CallbackId id, const CUpti_CallbackData& data) {
    const auto [call, per_thread_stream] = calls_.at(id);
    *data.correlationData = 0;
    if (call <= Call::extended_launch) {
      begin_launch(launch_call_of(call, data).on_per_thread_stream(per_thread_stream), data);
    } else if (call == Call::graph_launch) {
      const void* graph = first_parameter<const void*>(data);
      const std::uint64_t ordinal = survey_.count_graph(graph);
      if (const Tracing tracing = tracer_.before_launch(ordinal, true); tracing != Tracing::off) {
        survey_.expect(data.correlationId, graph, tracing, ordinal);
      }
    } else if (call == Call::graph_capture_begins) {
      ++open_graphs_;
      if (capturer_) {
        capturer_->await_capture();
      }
    } else if (call >= Call::allocation) {
      capturer_->make_room(bytes_wanted(call, data));
    }
  }

  void on_exit(CUpti_CallbackId id, const CUpti_CallbackData& data) {
    const Call call = calls_.at(id).call;
    const CUresult result = *static_cast<const CUresult*>(data.functionReturnValue);
    const bool succeeded = result == CUDA_SUCCESS;
    if (call <= Call::extended_launch) {
      end_launch(reinterpret_cast<const Row*>(*data.correlationData), succeeded);
    } else if (call == Call::graph_launch) {
      tracer_.after_launch();
      if (capturer_ && succeeded) {
        capturer_->after_graph(first_parameter<CUgraphExec>(data));
      }
    } else if ((call == Call::graph_capture_ends && has_closed_a_graph(result)) ||
               (call == Call::graph_capture_begins && !succeeded)) {
      --open_graphs_;
    } else if (call == Call::wait && open_graphs_ <= 0) {
      tracer_.after_wait();
    } else if (call == Call::graph_destroyed) {
      survey_.forget_graph(first_parameter<const void*>(data));
      if (capturer_) {
        capturer_->forget_graph(first_parameter<CUgraphExec>(data));
      }
    } else if (succeeded && call > Call::wait && call < Call::allocation) {
      note_handle(call, data);
    }
  }

  void on_records(std::uint8_t* buffer, std::size_t used) {
    const auto next = GRIDTUNE_CUPTI_FUNCTION(cuptiActivityGetNextRecord);
    for (CUpti_Activity* record = nullptr; next(buffer, used, &record) == CUPTI_SUCCESS;) {
      if (record->kind == record_kind) {
        survey_.add(*reinterpret_cast<const ActivityRecord*>(record));
      }
    }
    survey_.settle_graphs();
  }

  void on_process_exit() {
    if (::getpid() == process_) {  // A forked child has none of CUPTI's threads.
      tracer_.flush_at_exit();
      survey_.settle_graphs();
    }
  }

 private:
  struct KnownCall {
    Call call = Call::ignored;
    bool per_thread_stream = false;
  };

  void begin_launch(const LaunchCall& call, const CUpti_CallbackData& data) {
    // Such a launch runs, and is counted, only as a part of its graph.
    if (open_graphs_ > 0 && call.goes_into_a_graph()) {
      if (capturer_) {
        capturer_->note_call(survey_.row_of(call, data.symbolName), call);
      }
      return;
    }
    const auto [row, ordinal] = survey_.count(call, data.symbolName);
    *data.correlationData = reinterpret_cast<std::uint64_t>(&row);
    if (const Tracing tracing = tracer_.before_launch(ordinal, false);
        tracing == Tracing::as_a_sample || tracing == Tracing::as_a_spot_check) {
      survey_.expect(data.correlationId, nullptr, tracing, ordinal);
    }
    if (capturer_) {
      capturer_->note_call(row, call);
      capturer_->before(row, ordinal, call);
    }
  }

  void end_launch(const Row* row, bool succeeded) {
    tracer_.after_launch();
    if (capturer_) {
      capturer_->after(succeeded);
    }
    if (row != nullptr && !succeeded) {
      survey_.uncount(*row);
    }
  }

  /// Each of these calls has the handle, or a pointer to it, as its first parameter.
  void note_handle(Call call, const CUpti_CallbackData& data) {
    const bool made = call == Call::texture_made || call == Call::ipc_opened;
    const auto handle =
        made ? *first_parameter<const std::uint64_t*>(data) : first_parameter<std::uint64_t>(data);
    call <= Call::texture_destroyed ? capturer_->note_texture(handle, made)
                                    : capturer_->note_ipc_memory(handle, made);
  }

  void note(const std::exception& error) noexcept try {
    if (!has_noted_problem_.exchange(true)) {
      log_.note_problem(error.what());
    }
  } catch (const std::exception&) {
    return;  // There is nobody left to tell.
  }

  const pid_t process_ = ::getpid();
  SurveyLog log_;
  Survey survey_;
  Tracer tracer_;
  std::atomic<int> open_graphs_{0};
  std::optional<Capturer> capturer_;
  std::array<KnownCall, CUPTI_DRIVER_TRACE_CBID_SIZE> calls_{};
  std::atomic<bool> has_noted_problem_{false};
};

/// The recorder is never destroyed: the driver calls back until the process ends.
Recorder* recorder = nullptr;

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    recorder->guarded(
        [&] { recorder->on_resource(id, *static_cast<const CUpti_ResourceData*>(data)); });
  } else {
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    recorder->as_own_calls([&] {
      call.callbackSite == CUPTI_API_ENTER ? recorder->on_entry(id, call)
                                           : recorder->on_exit(id, call);
    });
  }
}

void CUPTIAPI on_buffer_wanted(std::uint8_t** buffer, std::size_t* size,
                               std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(buffer_bytes));
  *size = *buffer != nullptr ? buffer_bytes : 0;
  *most_records = 0;
}

void CUPTIAPI on_buffer_filled(CUcontext /*context*/, std::uint32_t /*stream*/,
                               std::uint8_t* buffer, std::size_t /*size*/, std::size_t used) {
  recorder->guarded([&] { recorder->on_records(buffer, used); });
  std::free(buffer);
}

}  // namespace

Watcher& start_recorder(const std::string& folder, ModuleImages& images) {
  recorder = new Recorder{folder, images};
  recorder->guarded([] {
    recorder->subscribe(on_callback);
    GRIDTUNE_CUPTI_CALL(cuptiActivityRegisterCallbacks, on_buffer_wanted, on_buffer_filled);
    std::atexit([] { recorder->guarded([] { recorder->on_process_exit(); }); });
  });
  return *recorder;
}

}  // namespace gridtune::inject
