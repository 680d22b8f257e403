#include "daemon/worker/cuda/workload.hpp"

#include <algorithm>

#include "client/model/text.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {

void Workload::load(Reference reference, std::uint64_t seed) {
  reference_ = reference;
  loaded_ = declare(kernel_, size_, baseline_, [this](Buffer& buffer) {
    place(buffer, Placement::aligned, context_.pool());
    if (buffer.role == GRIDTUNE_SCRATCH && buffer.fill == GRIDTUNE_FILL_HOST) {
      throw Error("the scratch buffer \"{}\" cannot be filled on the host; make it in or inout",
                  printable(buffer.name));
    }
    buffer.given_expected = is_own_reference_ ? "" : buffer.given_expected;
    return true;
  });
  if (is_own_reference_) {
    loaded_.reference.clear();
  }
  require_block_limit();

  Stream& stream = context_.stream();
  for (Buffer& buffer : loaded_.buffers) {
    stream.launch(buffer.is_input() ? filling(buffer, seed) : restoring(buffer));
    if (const auto values = std::exchange(buffer.host_values, nullptr)) {
      stream.upload(buffer.device.address, values.get(), buffer.bytes());
    } else if (!buffer.given_values.empty()) {
      stream.upload(buffer.device.address, buffer.given_values.data(), buffer.bytes());
    }
  }
  set_constants(loaded_);
  stream.launch(loaded_.setup);
  for (const Buffer& buffer : loaded_.buffers) {
    if (buffer.is_input()) {
      stream.copy(buffer.pristine, buffer.device.address, buffer.bytes());
    } else if (!loaded_.setup.empty()) {
      stream.launch(restoring(buffer));
    }
  }

  const Interval run = stream.time([&] { stream.launch(reference_steps(loaded_)); });
  summarise_outputs();
  reference_ns_ = run.nanoseconds();
}

std::vector<Candidate> Workload::declare_batch(std::span<const Launch> launches,
                                               Placement placement) {
  for (;;) {
    const std::uint64_t generation = context_.pool().generation();
    std::vector<Candidate> batch(launches.size());
    for (std::size_t i = 0; i < launches.size(); ++i) {
      try {
        Declaration declared = declare_launch(launches[i], placement);
        if (rewritten_ != nullptr) {
          rewrite(declared.steps.front(), i % 2 == 0);
        }
        batch[i].declared = std::move(declared);
      } catch (const Rejection& rejection) {
        batch[i].rejection = rejection.what();
      }
    }
    if (context_.pool().generation() == generation) {
      return batch;
    }
  }
}

Candidate Workload::declare_baseline() {
  const RewrittenFunction* const rewritten = std::exchange(rewritten_, nullptr);
  Candidate baseline = std::move(declare_batch({&baseline_, 1}, Placement::aligned).front());
  rewritten_ = rewritten;
  return baseline;
}

void Workload::rewrite(Step& step, bool is_reversed) const {
  const Rewrite& rewrite = rewritten_->rewrite();
  const auto real = rewritten_->real_launch(step.launch, step.function);
  if (!real || !std::ranges::all_of(rewrite.folded, [&step](const FoldedArgument& each) {
        return each.holds_in(step.arguments);
      })) {
    throw Rejection("the rewritten code cannot stand for this launch");
  }
  const auto arguments_in_order = [&](bool reverse) {
    const AskedLaunch asked = rewrite.last_argument(step.launch, reverse);
    std::vector<std::string> all = step.arguments;
    all.emplace_back(reinterpret_cast<const char*>(&asked), sizeof asked);
    return all;
  };
  if (rewrite.alternates) {
    step.alternate_arguments = arguments_in_order(!is_reversed);
  }
  step.arguments = arguments_in_order(is_reversed);
  step.function = static_cast<CUfunction>(rewritten_->handle());
  step.launch = *real;
}

Step Workload::restoring(const Buffer& buffer, std::uint64_t last_finding) {
  if (buffer.role == GRIDTUNE_SCRATCH && buffer.fill != GRIDTUNE_FILL_USUAL) {
    return filling(buffer, 0);
  }
  return context_.step(RestoreJob{buffer.device, buffer.before(), last_finding});
}

void Workload::restore(const Declaration& declared) {
  for (const Buffer& buffer : declared.buffers) {
    context_.stream().launch(restoring(buffer));
  }
  set_constants(declared);
}

void Workload::set_constants(const Declaration& declared) {
  for (const Constant& constant : declared.constants) {
    context_.stream().upload(constant.address, constant.bytes.data(), constant.bytes.size());
  }
}

Declaration Workload::declare_launch(const Launch& launch, Placement placement) {
  return declare(kernel_, size_, launch, [&](Buffer& buffer) {
    const Buffer* known = loaded_.buffer(buffer.device.id);
    const bool fits = known == nullptr
                          ? buffer.role == GRIDTUNE_SCRATCH
                          : buffer.role == known->role && (buffer.role == GRIDTUNE_SCRATCH ||
                                                           buffer.bytes() == known->bytes());
    if (!fits) {
      throw Error(
          "the buffer \"{}\" differs between {} and {}; only scratch may depend on the "
          "launch",
          printable(buffer.name), to_text(baseline_), to_text(launch));
    }
    place(buffer, placement, context_.pool());
    return false;
  });
}

/// Asks the plugin about another grid, which is never launched.
void Workload::require_block_limit() {
  const auto is_scratch = [](const Buffer& buffer) { return buffer.role == GRIDTUNE_SCRATCH; };
  if (kernel_.contract().block_limit != 0 || std::ranges::none_of(loaded_.buffers, is_scratch)) {
    return;
  }
  Launch other = baseline_;
  other.grid = baseline_.blocks() > 1 ? Dim3{1} : Dim3{1024};
  try {
    declare(kernel_, size_, other, [&](Buffer& buffer) {
      const Buffer* known = loaded_.buffer(buffer.device.id);
      if (is_scratch(buffer) && known != nullptr && known->bytes() != buffer.bytes()) {
        throw Error(
            "the length of \"{}\" depends on the grid, so the contract needs max_blocks(N), "
            "with the N that the application allocates for",
            printable(buffer.name));
      }
      buffer.device.address = known != nullptr ? known->device.address : canary_bytes;
      return false;
    });
  } catch (const Rejection&) {
    return;  // The plugin takes no other grid, so no length can follow one.
  }
}

Step Workload::filling(const Buffer& buffer, std::uint64_t seed) {
  return context_.step(
      FillJob{buffer.device, buffer.fill == GRIDTUNE_FILL_UNIFORM, buffer.low, buffer.high, seed});
}

std::vector<OutputSummary> Workload::summarise(
    const std::function<void(const Buffer&, std::uint64_t)>& enqueue) {
  std::vector<OutputSummary> summaries(loaded_.buffers.size());
  const std::uint64_t bytes = summaries.size() * sizeof(OutputSummary);
  const std::uint64_t results = context_.pool().reserve(Use::results, 0, bytes).begin();
  context_.stream().zero(results, bytes);
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    enqueue(loaded_.buffers[i], results + (i * sizeof(OutputSummary)));
  }
  context_.stream().download(summaries.data(), results, bytes);
  return summaries;
}

void Workload::summarise_outputs() {
  Stream& stream = context_.stream();
  const auto summaries = summarise([&](const Buffer& buffer, std::uint64_t summary) {
    if (!buffer.is_output()) {
      return;
    }
    if (!buffer.has_given_expected()) {
      stream.copy(buffer.expected, buffer.device.address, buffer.bytes());
    } else if (buffer.given_expected.data() == buffer.given_values.data()) {
      stream.copy(buffer.expected, buffer.pristine, buffer.bytes());
    } else {
      stream.upload(buffer.expected, buffer.given_expected.data(), buffer.bytes());
    }
    stream.launch(context_.step(SummaryJob{buffer.device, buffer.before(), summary}));
  });
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    if (const Buffer& buffer = loaded_.buffers[i]; buffer.is_output()) {
      summaries_[buffer.device.id] = summaries[i];
    }
  }
}

std::vector<std::string> Workload::zero_inputs() {
  const auto counts = [](const Buffer& each) { return each.role == GRIDTUNE_IN && each.is_real(); };
  const auto summaries = summarise([&](const Buffer& buffer, std::uint64_t summary) {
    if (counts(buffer)) {
      context_.stream().launch(context_.step(SummaryJob{buffer.device, {}, summary}));
    }
  });
  std::vector<std::string> names;
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    if (counts(loaded_.buffers[i]) && summaries[i].changed == 0) {
      names.push_back(loaded_.buffers[i].name);
    }
  }
  return names;
}

}  // namespace gridtune::worker
