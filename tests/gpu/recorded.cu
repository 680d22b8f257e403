// Kernels for which the right advice is known. An argument names something else to run: `crash`,
// `waits`, `many`, `late`, `uneven`, `crowd`, `threads` or `calls`.
#include <atomic>
#include <chrono>
#include <csignal>
#include <string>
#include <thread>
#include <utility>

#include "tests/gpu/test_program.cuh"

constexpr int n = 12'000'000;
constexpr int tile = 128;

__constant__ float factor;
__device__ unsigned long long calls;

// Launched with 32 threads, which is far too few.
__global__ void tiny_blocks(const float* x, float* y, int count) {
  if (const int i = thread_number(); i < count) {
    y[i] = factor * x[i];
  }
  if (thread_number() == 0) {
    ++calls;
  }
}

// Bound by arithmetic, so no launch is faster.
__global__ void already_best(const float* x, float* y, int count) {
  if (const int i = thread_number(); i < count) {
    float value = x[i];
    for (int step = 0; step < 400; ++step) {
      value = (value * 0.999F) + 0.5F;
    }
    y[i] = value;
  }
}

// Reverses each tile, and so needs exactly one thread for each of its elements.
__global__ void own_block(const float* x, float* y) {
  __shared__ float values[tile];
  values[threadIdx.x % tile] = x[thread_number()];
  __syncthreads();
  y[(blockIdx.x * tile) + threadIdx.x] = values[(blockDim.x - 1 - threadIdx.x) % tile];
}

struct Job {
  int count;
  const float* const* inputs;  // a pointer inside a buffer too
  float* sum;
};

// It strides, and is launched on far too small a grid.
__global__ void through_struct(Job job) {
  for (int i = thread_number(); i < job.count; i += static_cast<int>(gridDim.x * blockDim.x)) {
    job.sum[i] = job.inputs[0][i] + job.inputs[1][i];
  }
}

// Its output is right before it starts, so a launch that skips work would seem to pass.
__global__ void stale_copy(const float* x, float* y, int count) {
  if (const int i = thread_number(); i < count) {
    y[i] = x[i];
  }
}

// The same, in place: its data has no negative number.
__global__ void stale_clamp(float* y, int count) {
  if (const int i = thread_number(); i < count && y[i] < 0) {
    y[i] = 0;
  }
}

// It has no guard, so a grid that is rounded up would add what lies behind x.
__global__ void unguarded_sum(const float* x, float* sum) {
  if (const float value = x[thread_number()]; value > 1000) {
    atomicAdd(sum, value);
  }
}

// It ends once the host has gone on, or else after 6 s or so.
__global__ void waits(const volatile int* flag, int* seen) {
  for (const long long start = clock64(); *flag == 0 && clock64() - start < 12'000'000'000;) {
  }
  *seen = *flag;
}

__global__ void nearly_empty(float* y) { y[threadIdx.x] += 1; }

__global__ void in_graph(float* y) { y[threadIdx.x] += 1; }

// Reverses each run of `width` elements, so a block must hold whole runs. On a short array, any
// smaller block is much faster.
__global__ void reverse_runs(const float* x, float* y, int width) {
  __shared__ float values[1024];
  float value = x[thread_number()];
  for (int step = 0; step < 4000; ++step) {
    value = (value * 0.9999F) + 0.5F;
  }
  values[threadIdx.x] = value;
  __syncthreads();
  y[thread_number()] = values[(threadIdx.x ^ (width - 1)) % blockDim.x];
}

__global__ void lasts(long long nanoseconds) {
  const auto now = [] {
    long long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const long long start = now(); now() - start < nanoseconds;) {
  }
}

template <int number>
__global__ void one_of_many(float* y) {
  *y = number;
}

template <class Launches>
void as_a_graph(Launches launches) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launches(stream);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  check(cudaGraphLaunch(executable, stream));
}

void run_known() {
  const float two = 2;
  check(cudaMemcpyToSymbol(factor, &two, sizeof two));
  const float* x = ramp(n);
  float* y = on_device(std::vector<float>(n));
  float* same = ramp(n);
  const Job job{n, on_device(std::vector<const float*>{x, same}), y};
  for (int round = 0; round < 20; ++round) {
    tiny_blocks<<<n / 32, 32>>>(x, y, n);
    already_best<<<n / 256, 256>>>(x, y, n);
    own_block<<<n / tile, tile>>>(x, y);
    through_struct<<<64, 128>>>(job);
    stale_copy<<<n / 256, 256>>>(x, same, n);
    stale_clamp<<<n / 256, 256>>>(same, n);
  }
  constexpr int blocks = 31'251;
  unguarded_sum<<<blocks, 32>>>(ramp(blocks * 32), ramp(1));
  std::printf("%.0f %.0f\n", sum_of(y, n), sum_of(same, n));
}

void run_waiting() {
  int* flags = on_device(std::vector<int>(2));
  int value = 0;
  waits<<<1, 1>>>(flags, flags + 1);
  as_a_graph([=](cudaStream_t stream) { check(cudaMemsetAsync(flags, 1, 1, stream)); });
  check(cudaMemcpy(&value, flags + 1, sizeof value, cudaMemcpyDeviceToHost));
  std::printf("saw %d\n", value);
}

/// After dense launches, a new kernel that takes 20 times 2 ms.
void run_late() {
  float* y = ramp(tile);
  for (int launch = 0; launch < 20'000; ++launch) {
    nearly_empty<<<1, 33>>>(y);
  }
  for (int launch = 0; launch < 20; ++launch) {
    lasts<<<1, 1>>>(2'000'000);
  }
  check(cudaDeviceSynchronize());
}

/// One launch that is short 100,000 times, and then takes 100 times 2 ms.
void run_uneven() {
  for (int launch = 0; launch < 100'000; ++launch) {
    lasts<<<1, 1>>>(0);
  }
  for (int launch = 0; launch < 100; ++launch) {
    check(cudaDeviceSynchronize());
    lasts<<<1, 1>>>(2'000'000);
  }
  check(cudaDeviceSynchronize());
}

/// More light kernels than there is room to capture. Then a heavy one, once, while another thread
/// launches densely.
template <int... number>
void run_crowd(std::integer_sequence<int, number...> /*numbers*/) {
  float* y = ramp(tile);
  (one_of_many<number><<<1, 1>>>(y), ...);
  for (int launch = 0; launch < 10'000; ++launch) {
    nearly_empty<<<1, 33>>>(y);
  }
  std::thread dense{[y] {
    for (int launch = 0; launch < 10'000; ++launch) {
      nearly_empty<<<1, 33>>>(y);
    }
  }};
  std::this_thread::sleep_for(std::chrono::milliseconds{5});
  lasts<<<1, 1>>>(50'000'000);
  dense.join();
  check(cudaDeviceSynchronize());
}

/// One launch on uniform data, with ever wider runs and changing buffers. Another with ever longer
/// arrays.
void run_calls() {
  float* x = on_device(std::vector<float>(4096, 1));
  float* y = on_device(std::vector<float>(4096, 1));
  for (int width = 2; width < 512; width *= 2) {
    reverse_runs<<<4, 1024>>>(x, y, width);
    std::swap(x, y);
  }
  as_a_graph([=](cudaStream_t stream) { reverse_runs<<<4, 1024, 0, stream>>>(x, y, 512); });
  for (const int count : {n / 4, n}) {
    const float* term = ramp(count);
    through_struct<<<64, 128>>>({count, on_device(std::vector{term, term}), ramp(count)});
  }
  std::printf("%.0f\n", sum_of(x, 4096));
}

/// Four threads make 5,000 launches each, of 25 geometries, while one captures graph after graph.
void run_threads() {
  std::vector<std::pair<cudaStream_t, float*>> lanes(5);
  for (auto& [stream, y] : lanes) {
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    y = ramp(tile);
  }
  check(cudaDeviceSynchronize());
  std::atomic<int> running{4};
  std::vector<std::thread> threads;
  for (int lane = 1; lane <= 4; ++lane) {
    threads.emplace_back([&running, own = lanes[lane]] {
      for (int launch = 0; launch < 5000; ++launch) {
        nearly_empty<<<1, 1 + (launch / 200), 0, own.first>>>(own.second);
        check(cudaGetLastError());
      }
      --running;
    });
  }
  for (const auto [stream, y] = lanes[0]; running > 0;) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    in_graph<<<1, tile, 0, stream>>>(y);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphDestroy(graph));
    std::this_thread::sleep_for(
        std::chrono::microseconds{100});  // Only now can a launch be captured.
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  check(cudaDeviceSynchronize());
  for (const auto& [stream, y] : lanes) {
    std::printf("%.0f\n", sum_of(y, tile));
  }
}

/// Prints the seconds that the launches took.
void run_dense(int launches) {
  float* y = ramp(tile);
  nearly_empty<<<1, 33>>>(y);
  const auto start = std::chrono::steady_clock::now();
  for (int launch = 1; launch < launches; ++launch) {
    nearly_empty<<<1, 33>>>(y);
  }
  check(cudaDeviceSynchronize());
  std::printf("%f\n",
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "crash") {
    run_dense(100);
    std::raise(SIGKILL);
  } else if (mode == "waits") {
    run_waiting();
  } else if (mode == "many") {
    run_dense(200'000);
  } else if (mode == "late") {
    run_late();
  } else if (mode == "uneven") {
    run_uneven();
  } else if (mode == "crowd") {
    run_crowd(std::make_integer_sequence<int, 50>{});
  } else if (mode == "calls") {
    run_calls();
  } else if (mode == "threads") {
    run_threads();
  } else {
    run_known();
  }
}
