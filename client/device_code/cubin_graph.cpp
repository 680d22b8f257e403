#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <span>

#include "client/device_code/code_graph.hpp"
#include "client/formats/elf/elf_image.hpp"
#include "client/model/error.hpp"

namespace gridtune {
namespace {

constexpr std::uint8_t kernel_flag = 0x10;  // in a symbol's st_other
constexpr std::uint32_t attributes_type = SHT_LOPROC;
constexpr std::uint32_t relocatable_object_type = STT_LOPROC;

// The attributes that hold indices of symbols, by the names that cuobjdump prints.
constexpr std::uint8_t eiattr_param_cbank = 0x0a;
constexpr std::uint8_t eiattr_externs = 0x0f;
/// FRAME_SIZE, MIN_STACK_SIZE, MAX_STACK_SIZE, REGCOUNT and SAM_REGION_STACK_SIZE.
constexpr std::array<std::uint8_t, 5> eiattrs_of_a_function{0x11, 0x12, 0x23, 0x2f, 0x3b};

constexpr std::uint8_t eiattr_cta_per_cluster = 0x3d;

/// True for debugging information, symbol tables, and the Mercury copy of the machine code.
bool only_describes_code(const ElfSection& section) {
  constexpr std::array prefixes{".debug",        ".nv_debug.shared", ".nv_debug_",    ".note",
                                ".nv.merc.",     ".nv.capmerc.",     ".nv.callgraph", ".nv.compat",
                                ".nv.prototype", ".nv.rel.action"};
  constexpr std::array<std::uint32_t, 5> types{SHT_NULL, SHT_STRTAB, SHT_SYMTAB, SHT_REL, SHT_RELA};
  return std::ranges::count(types, section.type) != 0 ||
         std::ranges::any_of(prefixes, [&](const char* p) { return section.name.starts_with(p); });
}

bool is_code(const ElfSection& section) { return (section.flags & SHF_EXECINSTR) != 0; }

/// Code reaches global memory through relocations, but a constant bank by bare offsets.
bool is_global_memory(std::string_view section) { return section.starts_with(".nv.global"); }

bool is_variable(const ElfSymbol& symbol) {
  return symbol.type == STT_OBJECT || symbol.type == relocatable_object_type;
}

/// A variable's name is hashed too, since the host fills the variable by that name.
Digest digest_of_variable(const ElfSymbol& symbol) {
  return Digest{}.add(source_name(symbol.name), symbol.size, symbol.other);
}

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  if (offset + sizeof word > bytes.size()) {
    throw Error("a cubin's section is truncated");
  }
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

class CubinReader {
 public:
  CubinReader(CodeGraph& graph, CodeNode& module, const ElfImage& image)
      : graph_(graph),
        module_(module),
        image_(image),
        sections_(image.sections()),
        symbols_(image.symbols(SHT_SYMTAB)),
        facts_(sections_.size()) {
    for (std::size_t i = 0; i < sections_.size(); ++i) {
      nodes_.push_back(&graph.add_node());
    }
    for (const ElfSymbol& symbol : symbols_) {
      if (is_variable(symbol) && is_global_memory(symbol.section) && symbol.size != 0) {
        global_variables_[&symbol] = &graph.add_node();
      }
    }
  }

  void read() {
    add_contents();
    add_sections();
    add_symbols();
    add_indirect_calls();
    for (std::size_t i = 0; i < sections_.size(); ++i) {
      nodes_[i]->digest.add_all(facts_[i]);
    }
  }

 private:
  [[nodiscard]] const ElfSymbol& symbol_at(std::uint32_t index) const {
    if (index >= symbols_.size() || symbols_[index].section_index >= sections_.size()) {
      throw Error("a cubin names a symbol that it lacks");
    }
    return symbols_[index];
  }

  CodeNode& node_of(const ElfSymbol& symbol) {
    if (const auto variable = global_variables_.find(&symbol);
        variable != global_variables_.end()) {
      return *variable->second;
    }
    return symbol.section_index == SHN_UNDEF ? graph_.linked(symbol.name)
                                             : *nodes_[symbol.section_index];
  }

  void add_contents() {
    std::vector<std::vector<ElfRelocation>> by_section(sections_.size());
    for (const ElfSection& table : sections_) {
      if (table.info < sections_.size() && !only_describes_code(sections_[table.info])) {
        std::ranges::copy(relocations_in(table), std::back_inserter(by_section[table.info]));
      }
    }
    for (std::size_t i = 0; i < sections_.size(); ++i) {
      std::ranges::stable_sort(by_section[i], {}, &ElfRelocation::offset);
      if (sections_[i].type != attributes_type) {
        add_part(*nodes_[i], sections_[i].bytes, by_section[i], 0, sections_[i].size);
      }
    }
    for (const auto& [symbol, node] : global_variables_) {
      const std::size_t i = symbol->section_index;
      node->digest = digest_of_variable(*symbol);
      add_part(*node, sections_[i].bytes, by_section[i], symbol->address, symbol->size);
    }
  }

  /// Hashes a part of a section, and links `node` to the symbols in it. `relocations` are sorted.
  void add_part(CodeNode& node, std::string_view bytes, std::span<const ElfRelocation> relocations,
                std::uint64_t start, std::uint64_t size) {
    node.digest.add(size, bytes.substr(std::min(start, bytes.size()), size));
    for (auto entry = std::ranges::lower_bound(relocations, start, {}, &ElfRelocation::offset);
         entry != relocations.end() && entry->offset - start < size; ++entry) {
      const ElfSymbol& target = symbol_at(entry->symbol);
      node.digest.add(entry->offset - start, entry->type, entry->addend,
                      global_variables_.contains(&target) ? 0 : target.address);
      node.uses.push_back(&node_of(target));
    }
  }

  void add_sections() {
    // Parts are sorted by role, since the order of sections changes with the other kernels.
    std::multimap<std::string_view, std::pair<CodeNode*, const CodeNode*>> parts;
    for (std::size_t i = 0; i < sections_.size(); ++i) {
      const ElfSection& section = sections_[i];
      if (only_describes_code(section)) {
        continue;
      }
      Digest& digest = nodes_[i]->digest;
      if (section.type == attributes_type) {
        add_attributes(i);
      } else {
        digest.add(section.type, section.flags, section.alignment);
      }
      if (is_code(section)) {
        digest.add(section.info >> 24);  // its registers; the rest is the index of its symbol
        nodes_[i]->uses.push_back(&module_);
      } else if (section.info < sections_.size() && is_code(sections_[section.info])) {
        // ".nv.shared" of ".nv.shared.<function>"
        const std::string_view role = section.name.substr(0, section.name.rfind('.'));
        digest.add(role);
        parts.insert({role, {nodes_[section.info], nodes_[i]}});
      } else if (!is_global_memory(section.name)) {
        digest.add(section.name);
        parts.insert({section.name, {&module_, nodes_[i]}});
      }
    }
    for (const auto& [role, part] : parts) {
      part.first->uses.push_back(part.second);
    }
  }

  /// Hashes parameters, launch bounds, cluster dimensions and so on. A record has a format byte,
  /// a byte that names the attribute, and 16 bits of value or of the size of what follows.
  void add_attributes(std::size_t section) {
    constexpr std::uint8_t sized_format = 4;
    for (std::string_view rest = sections_[section].bytes; !rest.empty();) {
      const std::uint32_t head = word_at(rest, 0);
      const auto attribute = static_cast<std::uint8_t>(head >> 8);
      const std::string_view data = rest.substr(4, (head & 0xff) == sized_format ? head >> 16 : 0);
      rest.remove_prefix(4 + data.size());

      Digest fact;
      fact.add(head);
      std::size_t owner = section;
      if (attribute == eiattr_externs) {
        continue;  // The relocations already link the functions that this attribute lists.
      }
      if (attribute == eiattr_cta_per_cluster && sections_[section].info < nodes_.size()) {
        nodes_[sections_[section].info]->has_cluster_dimensions = true;
      }
      if (attribute == eiattr_param_cbank) {
        fact.add(word_at(data, 4));
      } else if (data.size() == 8 && std::ranges::count(eiattrs_of_a_function, attribute) != 0) {
        const ElfSymbol& function = symbol_at(word_at(data, 0));
        owner = function.section_index;
        fact.add(function.address, word_at(data, 4));
      } else {
        fact.add(data);
      }
      facts_[owner].insert(fact.value());
    }
  }

  void add_symbols() {
    for (const ElfSymbol& symbol : symbols_) {
      if (symbol.section_index == SHN_UNDEF || symbol.section_index >= sections_.size()) {
        continue;
      }
      const CodeNode& node = node_of(symbol);
      if (is_variable(symbol)) {
        facts_[symbol.section_index].insert(digest_of_variable(symbol).add(symbol.address).value());
      } else if (symbol.type == STT_FUNC && (symbol.other & kernel_flag) != 0) {
        if (!is_code(sections_[symbol.section_index]) ||
            only_describes_code(sections_[symbol.section_index])) {
          throw Error("a cubin has a kernel with no machine code");
        }
        graph_.add_kernel(symbol.name, node);
      }
      if (symbol.binding != STB_LOCAL) {
        graph_.linked(symbol.name).uses.push_back(&node);
      }
    }
  }

  /// The call graph is a list of pairs of words, in parts that each begin with 0 and a marker.
  void add_indirect_calls() {
    constexpr std::uint32_t functions_whose_address_is_taken = -2U;
    constexpr std::uint32_t functions_that_call_pointers = -3U;
    const ElfSection* calls = image_.section(".nv.callgraph");
    if (calls == nullptr) {
      for (const ElfSymbol& symbol : image_.functions(SHT_SYMTAB)) {
        if ((symbol.other & kernel_flag) == 0 && symbol.section_index < sections_.size()) {
          module_.uses.push_back(&node_of(symbol));
        }
      }
      return;
    }
    std::uint32_t part = 0;
    for (std::size_t at = 0; at < calls->bytes.size(); at += 8) {
      const std::uint32_t function = word_at(calls->bytes, at);
      if (function == 0) {
        part = word_at(calls->bytes, at + 4);
      } else if (part == functions_whose_address_is_taken) {
        graph_.indirect_targets().uses.push_back(&node_of(symbol_at(function)));
      } else if (part == functions_that_call_pointers) {
        node_of(symbol_at(function)).uses.push_back(&graph_.indirect_targets());
      }
    }
  }

  CodeGraph& graph_;
  CodeNode& module_;
  const ElfImage& image_;
  const std::vector<ElfSection>& sections_;
  std::vector<ElfSymbol> symbols_;
  std::vector<CodeNode*> nodes_;  ///< for each section
  std::map<const ElfSymbol*, CodeNode*> global_variables_;
  /// For each section, hashes of what the cubin lists about it in no fixed order.
  std::vector<std::set<std::uint64_t>> facts_;
};

}  // namespace

void add_cubin(CodeGraph& graph, CodeNode& module, std::string_view cubin) {
  const ElfImage image{cubin};
  if (image.machine() != EM_CUDA || image.symbols(SHT_SYMTAB).empty()) {
    throw Error("a cubin has no symbols");
  }
  CubinReader{graph, module, image}.read();
}

}  // namespace gridtune
