#include "client/ptx/syntax/module.hpp"

#include <unordered_set>

namespace gridtune::ptx {
namespace {

template <class T>
const T* symbol_of(const Module& module, std::string_view name, Statement::Kind kind,
                   const std::vector<T>& all) {
  const auto found = module.symbols.find(name);
  return found != module.symbols.end() && module.statements[found->second].kind == kind
             ? &all[module.statements[found->second].index]
             : nullptr;
}

}  // namespace

std::optional<Space> space_named(std::string_view word) {
  static const std::map<std::string_view, Space> spaces{
      {"reg", Space::registers}, {"param", Space::parameter}, {"local", Space::local},
      {"shared", Space::shared}, {"global", Space::global},   {"const", Space::constant}};
  const auto found = spaces.find(word.substr(0, word.find(':')));
  return found != spaces.end() ? std::optional{found->second} : std::nullopt;
}

std::optional<Type> type_named(std::string_view word) {
  using enum Type::Kind;
  static const std::unordered_map<std::string_view, Type> types{{"pred", {predicate, 1}},
                                                                {"b8", {bits, 8}},
                                                                {"b16", {bits, 16}},
                                                                {"b32", {bits, 32}},
                                                                {"b64", {bits, 64}},
                                                                {"b128", {bits, 128}},
                                                                {"u8", {unsigned_integer, 8}},
                                                                {"u16", {unsigned_integer, 16}},
                                                                {"u32", {unsigned_integer, 32}},
                                                                {"u64", {unsigned_integer, 64}},
                                                                {"s8", {signed_integer, 8}},
                                                                {"s16", {signed_integer, 16}},
                                                                {"s32", {signed_integer, 32}},
                                                                {"s64", {signed_integer, 64}},
                                                                {"f16", {real, 16}},
                                                                {"bf16", {real, 16}},
                                                                {"f32", {real, 32}},
                                                                {"tf32", {real, 32}},
                                                                {"f64", {real, 64}},
                                                                {"f16x2", {real, 32}},
                                                                {"bf16x2", {real, 32}},
                                                                {"f32x2", {real, 64}},
                                                                {"u16x2", {real, 32}},
                                                                {"s16x2", {real, 32}}};
  const auto found = types.find(word);
  return found != types.end() ? std::optional{found->second} : std::nullopt;
}

const Function* Module::function(std::string_view name) const {
  return symbol_of(*this, name, Statement::Kind::function, functions);
}

const Variable* Module::variable(std::string_view name) const {
  return symbol_of(*this, name, Statement::Kind::variable, variables);
}

std::vector<const Function*> Module::kernels() const {
  std::vector<const Function*> found;
  for (const Function& each : functions) {
    if (each.is_kernel && each.has_body) {
      found.push_back(&each);
    }
  }
  return found;
}

std::vector<const Function*> Module::reachable_from(const Function& function) const {
  std::vector<const Function*> found{&function};
  std::unordered_set<const Function*> seen{nullptr, &function};
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const Operand& operand : found[i]->operands) {
      if (operand.kind != Operand::Kind::symbol) {
        continue;
      }
      if (const Function* named = this->function(operand.text); seen.insert(named).second) {
        found.push_back(named);
      }
    }
  }
  return found;
}

Location Module::locate(Place place, const Function& kernel) const {
  if (place.source == none) {
    return {.ptx_line = place.ptx_line};
  }
  const SourceLine* at = &source_lines[place.source];
  while (at->inlined_at != none &&
         (kernel.place.source == none || at->file != source_lines[kernel.place.source].file)) {
    at = &source_lines[at->inlined_at];
  }
  const auto file = files.find(at->file);
  return file != files.end() ? Location{std::string{file->second}, at->line, place.ptx_line}
                             : Location{.ptx_line = place.ptx_line};
}

}  // namespace gridtune::ptx
