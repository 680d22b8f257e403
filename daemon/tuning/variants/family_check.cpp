#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "client/model/add_once.hpp"
#include "client/model/text.hpp"
#include "daemon/tuning/launches/contract_check.hpp"
#include "daemon/tuning/variants/family.hpp"

namespace gridtune {
namespace {

/// Each variant costs a compilation, so a check takes a sample.
constexpr std::size_t most_variants = 32;

void label(CheckFindings& findings, const Parameters& parameters) {
  for (FailedLaunch& failure : findings.failures) {
    failure.parameters = parameters;
  }
  for (FailedChoice& choice : findings.wrong) {
    choice.parameters = parameters;
  }
}

}  // namespace

CheckFindings check_family(const KernelSpec& spec, Family& family, const std::vector<Size>& sizes,
                           const std::function<void(const Size&, double)>& started,
                           std::span<const FailedChoice> failed) {
  const FamilyTraits& traits = family.traits();
  std::vector<std::size_t> others(traits.space.configurations.size());
  std::iota(others.begin(), others.end(), 0);
  std::erase(others, traits.reference);
  std::ranges::shuffle(others, std::mt19937_64{});
  std::set<Parameters> suspects;
  std::ranges::transform(failed, std::inserter(suspects, suspects.end()),
                         &FailedChoice::parameters);
  if (!suspects.empty()) {
    std::ranges::stable_partition(
        others, [&](std::size_t other) { return suspects.contains(family.parameters(other)); });
  }
  others.resize(std::min(others.size(), most_variants - 1));
  std::ranges::for_each(others, std::bind_front(&Family::order, &family));

  const auto reference = family.bench(traits.reference);
  CheckFindings findings = check_contract(
      {spec, reference->open()}, sizes, *reference,
      [&](const Size& size, double) { started(size, 0); }, failed);
  CheckResult& all = findings.result;
  label(findings, family.parameters(traits.reference));
  std::set<Parameters> checked{family.parameters(traits.reference)};
  for (std::size_t done = 0; all.passed() && done < others.size();) {
    started(all.sizes.back(), static_cast<double>(done) / static_cast<double>(others.size()));
    const auto built = family.next_built();
    done += built ? 1 : 0;
    try {
      const auto bench =
          built && built->error.empty() ? family.bench(built->configuration) : nullptr;
      const auto kernel = bench ? open_variant(spec, *bench) : std::nullopt;
      std::vector<Size> own = all.sizes;
      std::erase_if(own, [&](const Size& size) {
        return !kernel || !kernel->launch(kernel->default_policy(), size);
      });
      if (own.empty()) {
        continue;
      }
      CheckFindings variant = check_contract(*kernel, own, *bench, [](const Size&, double) {});
      // The reference has passed at these sizes, so a default launch that fails blames its variant.
      if (std::ranges::any_of(variant.failures, [](const auto& each) { return !each.launch; })) {
        variant.wrong = {{.size = variant.failures.back().size}};
      }
      label(variant, family.parameters(built->configuration));
      std::ranges::move(variant.failures, std::back_inserter(findings.failures));
      std::ranges::move(variant.wrong, std::back_inserter(findings.wrong));
      const CheckResult& found = variant.result;
      checked.insert(family.parameters(built->configuration));
      all.launches += found.launches;
      all.inexact += found.inexact;
      for (const Mistake& mistake : found.mistakes) {
        all.mistakes.push_back(
            {fmt::format("with {}, {}", to_text(family.parameters(built->configuration)),
                         mistake.example),
             mistake.launches});
      }
    } catch (const BenchRefusal& refusal) {
      add_once(all.notes, fmt::format("a variant was left out: {}", refusal.what()));
    }
  }
  all.notes.push_back(
      fmt::format("{} of {} variants were checked; a sweep verifies each one that it times",
                  checked.size(), traits.space.configurations.size()));
  std::erase_if(findings.cleared, [&](const FailedChoice& choice) {
    return !all.passed() || !checked.contains(choice.parameters);
  });
  return findings;
}

}  // namespace gridtune
