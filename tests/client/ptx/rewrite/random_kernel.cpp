#include "tests/client/ptx/rewrite/random_kernel.hpp"

#include <fmt/format.h>

#include <array>
#include <random>
#include <vector>

namespace gridtune::test::rewrites {
namespace {

constexpr std::string_view random_heading = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry random_kernel(.param .u64 in, .param .u64 out, .param .u64 zeros, .param .u32 n,
                              .param .u32 m) {
.reg .b32 %uniform<3>, %block<3>, %index<3>, %data<3>, %t<2000>, %x, %y, %thread, %threads, %rank;
.reg .b64 %in, %out, %zeros, %own, %a<1000>;
.reg .pred %p<1000>;
.local .align 4 .b8 scratch[16];
.shared .align 4 .b8 words[256];
ld.param.u64 %in, [in];
ld.param.u64 %out, [out];
ld.param.u64 %zeros, [zeros];
ld.param.u32 %uniform0, [n];
ld.param.u32 %uniform1, [m];
mov.u32 %uniform2, %nctaid.x;
mov.u32 %block0, %ctaid.x;
mov.u32 %block1, %ctaid.y;
mad.lo.u32 %block2, %block1, %uniform2, %block0;
mov.u32 %index0, %tid.x;
mov.u32 %x, %ntid.x;
mov.u32 %y, %tid.y;
mad.lo.u32 %thread, %y, %x, %index0;
mov.u32 %y, %ntid.y;
mul.lo.u32 %threads, %x, %y;
mad.lo.u32 %rank, %block2, %threads, %thread;
mad.lo.u32 %index1, %block0, %x, %index0;
mov.u32 %index2, %rank;
mul.wide.u32 %own, %rank, 4;
add.u64 %a0, %in, %own;
ld.global.u32 %data0, [%a0];
ld.global.u32 %data1, [%a0+1024];
mov.u32 %data2, 7;
st.local.u32 [scratch], 1;
st.local.u32 [scratch+4], %rank;
st.local.u32 [scratch+8], 2;
st.local.u32 [scratch+12], 3;
add.u64 %a1, %out, %own;
)";

/// Registers of each family mostly get values from that family and from earlier ones, so that they
/// stay equal, or evenly spaced, among the threads. That is where the rewriter saves work.
enum class Family : std::uint8_t { uniform, block, index, data };

class RandomWriter {
 public:
  RandomWriter(std::uint32_t seed, Cooperation cooperation)
      : random_(seed), cooperation_(cooperation), text_(random_heading) {}

  std::string write() && {
    statements(3, 4 + below(4));
    for (std::uint32_t i = 0; i < 3; ++i) {
      store();
    }
    line("{}}}", below(2) == 0 ? "ret;\n" : "");
    return std::move(text_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }
  std::uint32_t below(std::size_t limit) { return random_() % limit; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::string temporary() { return fmt::format("%t{}", temporaries_++); }
  std::string address_register() { return fmt::format("%a{}", addresses_++); }
  std::string label() { return fmt::format("$L{}", labels_++); }
  std::string any_of(Family family) {
    constexpr std::array names{"uniform", "block", "index", "data"};
    return fmt::format("%{}{}", names.at(static_cast<std::size_t>(family)), below(3));
  }
  Family any_family() { return static_cast<Family>(below(4)); }
  /// A barrier or a shuffle needs conditions that mostly hold for a whole block.
  Family family_of_a_condition() {
    return cooperation_ == Cooperation::none || below(8) == 0
               ? any_family()
               : one_of({Family::uniform, Family::uniform, Family::block});
  }
  std::string constant() {
    return std::to_string(one_of({0, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 33, 64, -1, -4, -32}));
  }
  std::string uniform_or_constant() { return below(3) == 0 ? any_of(Family::uniform) : constant(); }

  /// Returns a guard, such as "@!%p3".
  std::string condition() {
    std::string left = any_of(family_of_a_condition());
    const std::uint32_t predicate = predicates_++;
    if (below(2) == 0) {
      const std::string masked = temporary();
      line("and.b32 {}, {}, {};", masked, left, one_of({1, 2, 3, 4, 8, 32, -4, -16, -32}));
      line("setp.eq.u32 %p{}, {}, 0;", predicate, masked);
    } else {
      const char* const test = one_of({"lt", "le", "gt", "ge", "ne"});
      const char sign = one_of({'s', 'u'});
      line("setp.{}.{}32 %p{}, {}, {};", test, sign, predicate, left, uniform_or_constant());
    }
    return fmt::format("@{}%p{} ", one_of({"", "!"}), predicate);
  }
  std::string occasional_guard() { return below(6) == 0 ? condition() : ""; }

  void assign() {
    const Family family = any_family();
    const std::string guard = occasional_guard();
    const std::string to = any_of(family);
    const std::string from = any_of(below(10) == 0 ? any_family() : family);
    if (below(5) == 0) {
      const char* const operation = one_of({"shl.b32", "shr.u32", "shr.s32"});
      line("{}{} {}, {}, {};", guard, operation, to, from, one_of({1, 2, 4, 5, 24, 31}));
      return;
    }
    const char* const operation = family == Family::index
                                      ? one_of({"add.s32", "add.s32", "sub.s32", "and.b32"})
                                      : one_of({"add.s32", "sub.s32", "mul.lo.s32", "xor.b32"});
    const std::string other = family == Family::data ? any_of(any_family()) : uniform_or_constant();
    line("{}{} {}, {}, {};", guard, operation, to, from, other);
  }

  /// The address of the element of `base` that a register's low bits choose.
  std::string element(std::string_view base, const std::string& chooser, std::uint32_t mask) {
    const std::string index = temporary();
    const std::string address = address_register();
    line("and.b32 {}, {}, {};", index, chooser, mask);
    line("mad.wide.u32 {}, {}, 4, {};", address, index, base);
    return address;
  }

  void load() {
    const Family family = any_family();
    const std::string address = element("%in", any_of(family), 1023);
    const std::string guard = occasional_guard();
    line("{}ld.global.u32 {}, [{}];", guard,
         any_of(family == Family::index ? Family::data : family), address);
  }

  /// Neighbours read consecutive elements, unless the index is out of range or wraps.
  void load_consecutive() {
    const std::string index = any_of(Family::index);
    const std::string address = address_register();
    const std::string beyond = label();
    const auto [type, bytes] =
        one_of<std::pair<const char*, int>>({{"u32", 4}, {"s16", 2}, {"u8", 1}, {"s8", 1}});
    line("setp.ge.u32 %p{}, {}, {};", predicates_, index, one_of({30, 64, 1024}));
    line("@%p{} bra {};", predicates_++, beyond);
    line("mad.wide.{}32 {}, {}, {}, %in;", one_of({'s', 'u'}), address, index, bytes);
    const int offset = one_of({0, 0, 4, 16});
    line("ld.global.{} {}, [{}+{}];", type, any_of(Family::data), address, offset);
    line("{}:", beyond);
  }

  /// Each thread has a word of its own in each of the 16 rows of `out`.
  void store() {
    const std::string sum = temporary();
    const std::uint32_t offset = rows_++ % 16 * most_random_threads * 4;
    line("ld.global.u32 {}, [%a1+{}];", sum, offset);
    line("mad.lo.u32 {0}, {0}, 5, {1};", sum, any_of(any_family()));
    line("{}st.global.u32 [%a1+{}], {};", occasional_guard(), offset, sum);
  }

  void add_atomically() {
    const std::string address = element("%zeros", any_of(any_family()), 7);
    const std::string guard = occasional_guard();
    line("{}red.global.add.u32 [{}], {};", guard, address, any_of(any_family()));
  }

  void use_local_memory() {
    const std::string base = address_register();
    line("mov.u64 {}, scratch;", base);
    const std::string address = element(base, any_of(any_family()), 3);
    below(2) == 0 ? line("st.local.u32 [{}], {};", address, any_of(any_family()))
                  : line("ld.local.u32 {}, [{}];", any_of(Family::data), address);
  }

  void cooperate() {
    const std::string value = any_of(Family::data);
    if (cooperation_ == Cooperation::shuffles) {
      line("shfl.sync.bfly.b32 {0}, {0}, {1}, 31, -1;", value, 1 + below(31));
    } else if (cooperation_ == Cooperation::barriers) {
      const std::string base = address_register();
      const std::string other = temporary();
      line("mov.u64 {}, words;", base);
      line("xor.b32 {}, %thread, {};", other, 1 + below(7));
      line("bar.sync 0;");
      line("st.shared.u32 [{}], {};", element(base, "%thread", 63), value);
      line("bar.sync 0;");
      line("ld.shared.u32 {}, [{}];", value, element(base, other, 63));
    } else {
      assign();
    }
    store();
  }

  void branch(int depth) {
    const std::string otherwise = label();
    const std::string end = label();
    line("{}bra {};", condition(), otherwise);
    exits_.push_back(end);
    statements(depth - 1, below(4));
    if (below(2) == 0) {
      line("bra {};", end);
    }
    line("{}:", otherwise);
    statements(depth - 1, below(3));
    exits_.pop_back();
    line("{}:", end);
  }

  /// It has at most four passes, and its counter is read in it and after it.
  void loop(int depth) {
    const std::string counter = temporary();
    const std::string limit = temporary();
    const std::string top = label();
    const std::string next = label();
    const std::string end = label();
    const bool tests_first = below(2) == 0;
    const std::uint32_t predicate = predicates_++;
    line("mov.u32 {}, 0;", counter);
    line("and.b32 {}, {}, 3;", limit, any_of(family_of_a_condition()));
    line("{}:", top);
    line("setp.ge.u32 %p{}, {}, {};", predicate, counter, limit);
    if (tests_first) {
      line("@%p{} bra {};", predicate, end);
    }
    line("add.u32 {0}, {0}, 1;", counter);
    exits_.insert(exits_.end(), {next, end});
    if (tests_first) {
      exits_.push_back(top);
    }
    statements(depth - 1, 1 + below(4));
    exits_.resize(exits_.size() - (tests_first ? 3 : 2));
    line("{}:", next);
    tests_first ? line("bra {};", top) : line("@!%p{} bra {};", predicate, top);
    line("{}:", end);
    if (below(2) == 0) {
      line("add.u32 {0}, {0}, {1};", any_of(any_family()), counter);
    }
  }

  /// A break, a continue or a goto out of any number of statements, or else a return.
  void jump() {
    const std::string guard = condition();
    exits_.empty() || below(5) == 0 ? line("{}{};", guard, one_of({"ret", "exit"}))
                                    : line("{}bra {};", guard, exits_[below(exits_.size())]);
  }

  void statements(int depth, std::uint32_t count) {
    using Simple = void (RandomWriter::*)();
    for (std::uint32_t i = 0; i < count; ++i) {
      if (depth > 0 && below(3) == 0) {
        below(2) == 0 ? branch(depth) : loop(depth);
        continue;
      }
      (this->*one_of<Simple>({&RandomWriter::assign, &RandomWriter::assign, &RandomWriter::assign,
                              &RandomWriter::load, &RandomWriter::load_consecutive,
                              &RandomWriter::store, &RandomWriter::store,
                              &RandomWriter::add_atomically, &RandomWriter::use_local_memory,
                              &RandomWriter::cooperate, &RandomWriter::jump}))();
    }
  }

  std::mt19937 random_;
  Cooperation cooperation_;
  std::string text_;
  std::vector<std::string> exits_;  // the labels that a jump may go to
  std::uint32_t temporaries_ = 0;
  std::uint32_t addresses_ = 2;
  std::uint32_t predicates_ = 0;
  std::uint32_t labels_ = 0;
  std::uint32_t rows_ = 0;
};

}  // namespace

std::string random_ptx(std::uint32_t seed, Cooperation cooperation) {
  return RandomWriter{seed, cooperation}.write();
}

}  // namespace gridtune::test::rewrites
