#include <cstring>

#include "contents.hpp"
#include "data_file.hpp"
#include "packed.hpp"

namespace gridtune {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

const std::string head = "source = 'k.cu'\nkernel = 'k'\nsizes = { from = '2^10', to = 4096 }\n";
const std::string plain =
    head + "arguments = [{ name = 'y', type = 'float', role = 'out', length = 'n' }]\n";

template <class T>
std::vector<T> values_in(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

std::string npy(const std::string& header, std::string_view data) {
  return std::string{"\x93NUMPY\x01\x00", 8} + static_cast<char>(header.size()) + '\0' + header +
         std::string{data};
}

using Manifests = Packed;

TEST_F(Manifests, DeclareTheSameContractAsCxxDoes) {
  const KernelSpec spec = packed(R"toml(
    source = "k.cu"
    kernel = "k"
    sizes = ["64x8"]
    arguments = []
    axes = [{ name = "w", items = 4, multiple_of = 4, grid_stride = true }, { name = "h", per = "block_row", at_most = 99 }]
    [contract]
    index = "uint32"
    shared_bytes = "4 * (block_x + 2) * h"
    block_x = [32, 256, 32]
    threads = [32, 512]
    max_blocks = 1000
    default_block = [64, 2]
    default_cap = 128
    bit_exact = true)toml")
                              .spec();
  const Contract wanted =
      contract("k")
          .work(per_thread(4).multiple_of(4).grid_stride(), per_block_row().at_most(99))
          .index(Index::uint32)
          .shared_bytes(4 * (block_x + 2) * size_y)
          .block_x(32, 256, 32)
          .threads(32, 512)
          .max_blocks(1000)
          .default_block({64, 2})
          .default_cap(128)
          .bit_exact();
  EXPECT_EQ(contract_hash(spec.contract), contract_hash(complete(wanted)));
  EXPECT_THAT(spec.sizes, ElementsAre(Size{64, 8}));
}

TEST_F(Manifests, MeanTheSameHoweverTheyWereSaved) {
  const std::string hash = packed(plain).spec().code_hash;
  std::string windows;
  std::string wide = "\xff\xfe";
  for (const char c : plain) {
    windows += c == '\n' ? "\r\n" : std::string{c};
    wide += {c, '\0'};
  }
  folder_.write("k.cu",
                "\xef\xbb\xbf__global__ void k(float* y, int n) { y[TILE] = 0; }  // BLOCK\r\n");
  for (const std::string& text : {"\xef\xbb\xbf" + windows, wide, plain + "# caf\xe9\n"}) {
    EXPECT_EQ(packed(text).spec().code_hash, hash);
  }
}

TEST_F(Manifests, AnErrorGivesFileLineAndKey) {
  for (const auto& [text, start] : std::initializer_list<std::pair<std::string, const char*>>{
           {plain + "kernal = 'k'", "k.toml:5: kernal: unknown key"},
           {plain + "[contract]\ngrid_strides = true",
            "k.toml:6: contract.grid_strides: unknown key"},
           {plain + "[contract]\ngrid_stride = 1",
            "k.toml:6: contract.grid_stride: expected true or false"},
           {plain + "[contract]\nshared_bytes = 'block_x / 2'",
            "k.toml:6: contract.shared_bytes: the block's sides"},
           {plain + "[contract]\ndefault_cap = 8", "k.toml:5: contract: no kernel can keep it"},
           {plain + "name = oops", "k.toml:5: name: "},
           {plain + "options = ['-ccbin=/bin/sh']",
            "k.toml:5: options: the compiler option -ccbin=/bin/sh is not"},
           {plain + "options = ['-Xptxas=$(true)']", "k.toml:5: options: the compiler option"},
           {plain + "options = ['-Xptxas -v,-o=out']", "k.toml:5: options: the compiler option"},
           {plain + "options = ['-Xptxas=R']\nparameters.R = ['x', '-v;true']",
            "k.toml:5: options: R goes into an option, so its value \"-v;true\" must be one word"},
           {plain + "[parameters]\nrestrictions = ['A < 2']",
            "k.toml:6: parameters.restrictions: this key belongs above"},
           {plain + "parameters.UNROL = [1, 2]", "k.toml:5: parameters.UNROL: neither the source"},
           {plain + "evaluations = 'many'", "k.toml:5: evaluations: "},
           {plain + "restrictions = ['A > 1']\nparameters.A = [1, 2]",
            "k.toml:5: restrictions: the defaults (A=1) break it"},
           {head + "[[arguments]]\ntype = 'flaot'\nvalue = 1",
            "k.toml:5: arguments.type: unknown type"},
           {head + "[[arguments]]\ntype = 'float'\nrole = 'in'",
            "k.toml:4: arguments: the key \"length\" is missing"},
           {head + "[[arguments]]\ntype = 'float'\nrole = 'in'\nlength = 'm'",
            "k.toml:7: arguments.length: the name \"m\""},
           {head + "[[arguments]]\ntype = 'float'\nrole = 'in'\nfile = 'x.npy'",
            "k.toml:7: arguments.file: there is no file"},
           {head, "k.toml: the key \"arguments\" is missing"}}) {
    EXPECT_THAT(refusal(text), StartsWith(start));
  }
}

TEST(FileNames, AnEndingMayBeInCapitals) {
  EXPECT_TRUE(is_manifest_path("K.TOML"));
  EXPECT_TRUE(is_manifest_path("K.Json"));
  EXPECT_FALSE(is_manifest_path("toml"));
  EXPECT_EQ(source_kind("K.PTX"), SourceKind::ptx);
}

TEST_F(Manifests, OptionsKeepTheWordsThatFollowThem) {
  const Recipe recipe =
      packed(plain +
             "options = ['-DT=unsigned int --fmad false', '-Xptxas', '-dlcm=CACHE', '-O3']\n"
             "parameters.CACHE = ['cg']")
          .recipe({0});
  EXPECT_EQ(recipe.prelude, "#define T unsigned int\n");
  EXPECT_THAT(recipe.options, ElementsAre("--fmad=false", "-Xptxas=-dlcm=cg"));
}

TEST_F(Manifests, CarryTheirHeadersAndChangeWithThem) {
  std::filesystem::create_directories(folder_.path() + "/common");
  folder_.write("k.cu",
                "#include <cuda_fp16.h>\n  # include \"a.h\" // first\n// #include \"b.h\"\n");
  folder_.write("b.h", "not this one");
  folder_.write("common/a.h", "#include \"b.h\"\n#include \"a.h\"\n");
  folder_.write("common/b.h", "one");
  const std::string text = plain + "options = ['-I common']";
  const std::string hash = packed(text).spec().code_hash;
  folder_.write("common/b.h", "two");
  const Package& package = packed(text);
  EXPECT_NE(package.spec().code_hash, hash);
  EXPECT_THAT(package.source(),
              AllOf(HasSubstr("<cuda_fp16.h>"), HasSubstr("\"gridtune_header_0.h\" // first")));
  ASSERT_EQ(package.headers().size(), 2U);
  EXPECT_EQ(package.headers()[1].text, "#line 1 \"common/b.h\"\ntwo\n");
}

TEST_F(Manifests, VariantsThatDifferOnlyInGeometryShareTheirCode) {
  const Package& package = packed(plain + R"(
    restrictions = ["TILE * BLOCK <= 512"]
    parameters = { TILE = [4, 2, 8], BLOCK = "[64 * i for i in range(1, 3)]" }
    axes = [{ name = "n", items = "TILE" }]
    contract = { block = "BLOCK" })");
  const Manifest& manifest = package.manifest();
  EXPECT_EQ(manifest.reference, (Configuration{1, 0}));
  EXPECT_EQ(enumerate_space(manifest).configurations,
            (std::vector<Configuration>{{0, 0}, {0, 1}, {1, 0}, {1, 1}, {2, 0}}));
  EXPECT_EQ(package.recipe({0, 0}), package.recipe({0, 1}));
  EXPECT_EQ(package.recipe({2, 0}).prelude, "#define TILE 8\n");
  EXPECT_EQ(manifest.contract({0, 1}).axes[0].items, 2U);
  EXPECT_EQ(manifest.contract({0, 1}).default_launch.block.x, 128U);
}

TEST_F(Manifests, ATemplateArgumentIsNoMacro) {
  std::string text = plain + "parameters = { TILE = [2], T = ['float4'] }";
  const Recipe recipe = packed(text.replace(text.find("'k'"), 3, "'k<T, TILE>'")).recipe({0, 0});
  EXPECT_EQ(recipe.kernel, "k<float4, 2>");
  EXPECT_EQ(recipe.prelude, "");
}

TEST_F(Manifests, ASpaceThatIsTooLargeIsRefused) {
  EXPECT_THAT(refusal(plain + "parameters = { A = 'range(1001)', B = 'range(1000)' }"),
              HasSubstr("limit of 1000000 configurations"));
}

TEST_F(Manifests, FillBuffersFromFormulasAndFilesThatAreLongEnough) {
  folder_.write("x.bin", std::string(sizeof(float) * 4096, '\1'));
  const std::string text =
      head +
      "arguments = [{ type = 'int8', role = 'in', length = 3, fill = 'i * i - n // 1024' }, { type "
      "= 'int32', role = 'in', file = 'x.bin', length = 'n";
  const Package& package = packed(text + "' }]");
  const Manifest& manifest = package.manifest();
  HostValues host{package};
  const auto filled = [&](std::size_t i, Size size) {
    return host.of(manifest.arguments[i], manifest.arguments[i].fill, manifest.values({}, size));
  };
  EXPECT_THAT(values_in<std::int8_t>(filled(0, 1024)), ElementsAre(-1, 0, 3));
  EXPECT_THAT(values_in<std::int8_t>(filled(0, 2048)), ElementsAre(-2, -1, 2));
  EXPECT_EQ(filled(1, 1024).size(), 4096U);
  EXPECT_THAT(error_of([&] { filled(0, 1 << 20); }),
              HasSubstr("-1024 does not fit in the type int8"));
  EXPECT_THAT(refusal(text + " + 1' }]"),
              HasSubstr("x.bin has 4096 elements, and the size needs 4097"));
}

TEST(DataFiles, NumPysArraysComeInAnyTypeOrderAndByteOrder) {
  const ElementType wanted = find_type("float").value();
  const std::string shorts{"\0\1\0\2\0\3\0\4\0\5\xff\xfe", 12};
  EXPECT_THAT(
      values_in<float>(read_data_file(
          npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n", shorts), wanted)),
      ElementsAre(1, 3, 5, 2, 4, -2));
  EXPECT_THAT(
      values_in<float>(read_data_file(
          npy("{'descr': '<f2', 'fortran_order': False, 'shape': (), }", std::string{"\0\xc1", 2}),
          wanted)),
      ElementsAre(-2.5));
  EXPECT_EQ(error_of([&] {
              read_data_file(
                  npy("{'descr': '<f4', 'fortran_order': False, 'shape': (4,), }", shorts), wanted);
            }),
            "is cut short");
  EXPECT_THAT(error_of([&] {
                read_data_file(
                    npy("{'descr': '|O', 'fortran_order': False, 'shape': (1,), }", shorts),
                    wanted);
              }),
              HasSubstr("\"|O\""));
}

TEST(ElementTypes, EveryShortFloatSurvivesTheWayThereAndBack) {
  for (const char* name : {"half", "bfloat16"}) {
    const ElementType type = find_type(name).value();
    for (std::uint32_t bits = 0; bits < 0x10000; ++bits) {
      const Value value = load_value(type, reinterpret_cast<const char*>(&bits));
      std::uint32_t again = 0;
      store_value(type, value, reinterpret_cast<char*>(&again));
      ASSERT_TRUE(again == bits || std::isnan(value.real())) << name << bits;
    }
  }
  const std::uint16_t one = 0x3c00;
  EXPECT_EQ(load_value(find_type("half").value(), reinterpret_cast<const char*>(&one)).real(), 1);
}

}  // namespace
}  // namespace gridtune
