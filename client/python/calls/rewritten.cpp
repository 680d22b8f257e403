#include "client/python/calls/rewritten.hpp"

#include <map>
#include <mutex>

#include "client/cuda/rewritten_function.hpp"
#include "client/inject/kernels/own_calls.hpp"
#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"
#include "client/protocol/hex.hpp"
#include "client/protocol/model_json.hpp"

namespace gridtune::calls {
namespace {

/// It is never unloaded, since a graph may still launch it.
const RewrittenFunction& loaded(const Rewrite& rewrite, const std::string& cubin,
                                const Build& build, void* original) {
  static std::mutex mutex;
  static auto& all =
      *new std::map<std::tuple<unsigned long long, void*, std::string>, RewrittenFunction>;
  const std::lock_guard lock{mutex};
  const std::string patched = with_variables_of(original, cubin);
  const std::string key = dump(rewrite) + hash_text(hash_bytes(patched));
  return all
      .try_emplace({inject::current_context_id(), original, key}, rewrite, patched,
                   build.function.symbol)
      .first->second;
}

}  // namespace

Json load_rewritten(const StoredWinner& stored, const Build& build, void* original,
                    const Launch& asked) {
  const auto holds = [&](const FoldedArgument& each) { return each.holds_in(build.arguments); };
  for (std::size_t i = 0; i < stored.cubins.size(); ++i) {
    const Rewrite& rewrite = stored.winner.rewritten[i].rewrite;
    if (!rewrite.problem().empty() || !std::ranges::all_of(rewrite.folded, holds)) {
      continue;
    }
    const RewrittenFunction& function = loaded(rewrite, stored.cubins[i], build, original);
    if (const std::optional<Launch> real = function.real_launch(asked, original)) {
      const AskedLaunch last = rewrite.last_argument(asked);
      return {{"handle", reinterpret_cast<std::uintptr_t>(function.handle())},
              {"launch", *real},
              {"last_argument", to_hex({reinterpret_cast<const char*>(&last), sizeof last})},
              {"folded", rewrite.folded},
              {"text", to_text(rewrite)}};
    }
  }
  return {};
}

}  // namespace gridtune::calls
