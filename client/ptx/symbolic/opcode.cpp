#include "client/ptx/symbolic/opcode.hpp"

#include <algorithm>
#include <vector>

namespace gridtune::ptx {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::string_view not_understood = "is not understood";
constexpr std::string_view waits_for_threads = "waits for other threads";
constexpr std::string_view orders_memory = "orders its memory accesses with other threads'";

Words split_at(std::string_view text, std::string_view separators) {
  Words words;
  for (std::size_t at = 0;
       (at = text.find_first_not_of(separators, at)) != std::string_view::npos;) {
    at += words.emplace_back(text.substr(at, text.find_first_of(separators, at) - at)).size();
  }
  return words;
}

/// `list` has spaces between its words.
bool is_in(std::string_view word, std::string_view list) {
  const Words words = split_at(list, " ");
  return std::ranges::find(words, word) != words.end();
}

Action action_of(std::string_view name) {
  using enum Action;
  static const auto actions = [] {
    std::unordered_map<std::string_view, Action> all;
    for (const auto& [action, names] : std::initializer_list<std::pair<Action, std::string_view>>{
             {move, "mov cvta"},
             {convert, "cvt"},
             {add, "add"},
             {subtract, "sub"},
             {multiply, "mul mul24"},
             {multiply_add, "mad mad24"},
             {negate, "neg"},
             {complement, "not"},
             {shift_left, "shl"},
             {shift_right, "shr"},
             {bit_and, "and"},
             {bit_or, "or"},
             {bit_xor, "xor"},
             {divide, "div"},
             {remainder, "rem"},
             {minimum, "min"},
             {maximum, "max"},
             {compare, "setp"},
             {select, "selp"},
             {compute,
              "abs addc bfe bfi bfind bmsk brev clz cnot copysign cos createpolicy dp2a dp4a ex2 "
              "fma fns isspacep istypep lg2 lop3 madc popc prmt rcp rsqrt sad set shf sin slct "
              "sqrt "
              "subc suq szext tanh testp txq vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 "
              "vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vset vset2 vset4 vshl vshr vsub vsub2 "
              "vsub4"},
             {load, "ld ldu suld tex tld4"},
             {store, "st sust"},
             {atomic, "atom red sured"},
             {warp, "activemask elect match mma movmatrix redux shfl vote wmma"},
             {hint, "applypriority griddepcontrol pmevent prefetch prefetchu"},
             {branch, "bra brx"},
             {call, "call"},
             {leave, "ret"},
             {exit, "exit"},
             {trap, "brkpt trap"}}) {
      for (const std::string_view each : split_at(names, " ")) {
        all[each] = action;
      }
    }
    return all;
  }();
  const auto found = actions.find(name);
  return found != actions.end() ? found->second : other;
}

std::string_view obstacle_of(std::string_view name) {
  if (is_in(name, "bar barrier mbarrier nanosleep")) {
    return waits_for_threads;
  }
  if (is_in(name, "fence membar")) {
    return orders_memory;
  }
  if (is_in(name, "clusterlaunchcontrol getctarank mapa tcgen05 wgmma setmaxnreg")) {
    return "works together with other warps or blocks";
  }
  return is_in(name, "ldmatrix stmatrix") ? "uses shared memory" : not_understood;
}

void read_access_modifier(std::string_view word, Opcode& opcode) {
  constexpr std::string_view harmless =
      "v2 v4 v8 weak ca cg cs lu wb wt L1 L2 noftz unified gpu sys";
  if (is_in(word, "add and cas dec exch inc max min or xor")) {
    opcode.mode = word;
  } else if (word == "nc") {
    opcode.is_read_only = true;
  } else if (is_in(word, "cta cluster")) {
    opcode.obstacle = "is atomic or ordered only within its block";
  } else if (is_in(word, "volatile relaxed")) {
    // An atomic is relaxed anyway, and a store shows only to a thread that waits for it.
    opcode.is_volatile = opcode.action == Action::load;
  } else if (is_in(word, "acquire release acq_rel mmio cv")) {
    opcode.obstacle = orders_memory;
  } else if (!is_in(word.substr(0, word.find(':')), harmless)) {
    opcode.obstacle = not_understood;
  }
}

/// Whether `Values` follows this arithmetic, with these modifiers besides its types.
bool read_arithmetic(std::string_view name, const Words& modifiers, Opcode& opcode) {
  for (const std::string_view word : modifiers) {
    if (opcode.action == Action::compare && is_in(word, "and or xor")) {
      opcode.combination = word;
    } else if (is_in(word, opcode.action == Action::compare ? "eq ne lt le gt ge lo ls hi hs"
                                                            : "lo hi wide to")) {
      opcode.mode = word;
    } else {
      return false;
    }
  }
  if (name.ends_with("24")) {
    return std::exchange(opcode.mode, "24") == "lo";
  }
  if (opcode.type.is_predicate() || opcode.action == Action::move ||
      opcode.action == Action::select) {
    return opcode.type.kind != Type::Kind::unknown;
  }
  return opcode.type.is_integer() && opcode.source_type.is_integer() &&
         opcode.action != Action::bit_xor &&
         (opcode.mode != "hi" || opcode.type.bits < 64 || opcode.action == Action::compare);
}

}  // namespace

Opcode decode(std::string_view text) {
  const Words words = split_at(text, ". \t\r\n");
  const std::string_view name = words.front();
  Opcode opcode{.action = action_of(name),
                .is_commutative = is_in(name, "add and fma mad max min mul or xor"),
                .reads_carry = is_in(name, "addc madc subc"),
                .is_read_only = is_in(name, "ldu tex tld4")};
  Words modifiers;
  for (const std::string_view word : std::span{words}.subspan(1)) {
    if (const auto type = type_named(word)) {
      opcode.type = opcode.type.kind == Type::Kind::unknown ? *type : opcode.type;
      opcode.source_type = *type;
    } else if (const auto space = space_named(word)) {
      opcode.space = opcode.space == Space::shared ? opcode.space : *space;
    } else {
      modifiers.push_back(word);
      opcode.writes_carry = opcode.writes_carry || word == "cc";
    }
  }
  const std::string_view first = modifiers.empty() ? "" : modifiers.front();
  if (name == "bar" && first == "warp") {
    opcode.action = Action::warp;
  }
  opcode.needs_warp = opcode.action == Action::warp;
  if (name == "wmma" && is_in(first, "load store")) {
    opcode.action = first == "load" ? Action::load : Action::store;
  } else if (opcode.action < Action::compute && !read_arithmetic(name, modifiers, opcode)) {
    opcode.action = Action::compute;
  } else if (is_in(name, "ld ldu st atom red")) {
    std::ranges::for_each(modifiers, [&](auto word) { read_access_modifier(word, opcode); });
  } else if (opcode.action == Action::other) {
    opcode.obstacle = obstacle_of(name);
  }
  if (opcode.space == Space::shared && name != "isspacep") {
    opcode.obstacle = "uses shared memory";
  }
  return opcode;
}

}  // namespace gridtune::ptx
