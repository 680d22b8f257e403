#include <cmath>

#include "client/formats/manifest/blanks.hpp"
#include "client/formats/manifest/contents.hpp"
#include "tests/client/formats/packed.hpp"

namespace gridtune {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

const std::string head = "source = 'k.cu'\nkernel = 'k'\nsizes = { from = '2^10', to = 4096 }\n";
const std::string simplest =
    head + "arguments = [{ name = 'y', type = 'float', role = 'out', length = 'n' }]\n";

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
  const std::string hash = packed(simplest).spec().code_hash;
  std::string windows;
  std::string wide = "\xff\xfe";
  for (const char c : simplest) {
    windows += c == '\n' ? "\r\n" : std::string{c};
    wide += {c, '\0'};
  }
  folder_.write("k.cu",
                "\xef\xbb\xbf__global__ void k(float* y, int n) { y[TILE] = 0; }  // BLOCK\r\n");
  for (const std::string& text : {"\xef\xbb\xbf" + windows, wide, simplest + "# café\n"}) {
    EXPECT_EQ(packed(text).spec().code_hash, hash);
  }
}

TEST_F(Manifests, AnotherEncodingIsRefusedByFileAndLine) {
  const auto refusal = [this](const std::string& text) { return error_of([&] { packed(text); }); };
  const std::string advice = " text; save the file as UTF-8";
  EXPECT_EQ(refusal(simplest + "# caf\xe9\n"), "k.toml:5: this is not UTF-8" + advice);
  EXPECT_EQ(refusal({'a', 0, '=', 0, '1', 0}), "k.toml:1: this is not UTF-8" + advice);
  EXPECT_EQ(refusal("\xff\xfe#"), "k.toml:1: this is not UTF-16" + advice);
  folder_.write("k.cu", {'\n', 'a', 0, 'b', 0});
  EXPECT_THAT(refusal(simplest), testing::EndsWith("/k.cu:2: this is not UTF-8" + advice));
}

TEST_F(Manifests, ASourceKeepsItsBytesInAnyEightBitEncoding) {
  const std::string source = "// \xa9 2020\n__global__ void k() {}\n";
  folder_.write("k.cu", source);
  EXPECT_THAT(packed(simplest).source(), testing::HasSubstr(source));
}

TEST_F(Manifests, InputThatTripsTheTomlLibraryIsAnError) {
  for (const char* line : {"é = 1", "name = é", "name = 1é", "[é]", "name = \"\"\"\\é\"\"\"",
                           "name = \"\"\"\\\n é\"\"\""}) {
    EXPECT_THAT(error_of([&] { packed(simplest + line); }), testing::HasSubstr("beyond ASCII"));
  }
  for (const char* line : {"[=", "[[.a]]", "[\n", "name = [}"}) {
    EXPECT_THAT(error_of([&] { packed(simplest + line); }), testing::StartsWith("k.toml:5: "));
  }
  EXPECT_EQ(packed(simplest + "name = 'größe' # é").spec().name, "größe");
}

TEST_F(Manifests, AnErrorGivesFileLineAndKey) {
  for (const auto& [text, start] : std::initializer_list<std::pair<std::string, const char*>>{
           {simplest + "kernal = 'k'", "k.toml:5: kernal: unknown key"},
           {simplest + "[contract]\ngrid_strides = true",
            "k.toml:6: contract.grid_strides: unknown key"},
           {simplest + "[contract]\ngrid_stride = 1",
            "k.toml:6: contract.grid_stride: expected true or false"},
           {simplest + "[contract]\nshared_bytes = 'block_x / 2'",
            "k.toml:6: contract.shared_bytes: the block's sides"},
           {simplest + "[contract]\ndefault_cap = 8", "k.toml:5: contract: no kernel can keep it"},
           {simplest + "name = oops", "k.toml:5: name: "},
           {simplest + "options = ['-ccbin=/bin/sh']",
            "k.toml:5: options: the compiler option -ccbin=/bin/sh is not"},
           {simplest + "options = ['-Xptxas=$(true)']", "k.toml:5: options: the compiler option"},
           {simplest + "options = ['-Xptxas -v,-o=out']", "k.toml:5: options: the compiler option"},
           {simplest + "options = ['-Xptxas=R']\nparameters.R = ['x', '-v;true']",
            "k.toml:5: options: R goes into an option, so its value \"-v;true\" must be one word"},
           {simplest + "[parameters]\nrestrictions = ['A < 2']",
            "k.toml:6: parameters.restrictions: this key belongs above"},
           {simplest + "parameters.UNROL = [1, 2]",
            "k.toml:5: parameters.UNROL: neither the source"},
           {simplest + "evaluations = 'many'", "k.toml:5: evaluations: "},
           {simplest + "restrictions = ['A > 1']\nparameters.A = [1, 2]",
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
      packed(simplest +
             "options = ['-DT=unsigned int --fmad false', '-Xptxas', '-dlcm=CACHE', '-O3']\n"
             "parameters.CACHE = ['cg']")
          .recipe({0});
  EXPECT_EQ(recipe.prelude, "#define T unsigned int\n");
  EXPECT_THAT(recipe.options, ElementsAre("--fmad=false", "-Xptxas=-dlcm=cg"));
}

TEST_F(Manifests, AMakefilesFlagsKeepWhatBearsOnDeviceCode) {
  const Recipe recipe = packed(simplest + R"(options = [
    '-ccbin g++ -m64 -O3 -g --threads 0 -rdc=true -Wno-deprecated-gpu-targets -c -o k.o',
    '-Xcompiler "-Wall -DHOST=2 -fopenmp" -Xcompiler -fPIC,-march=native -L/opt/lib -lcublas',
    '-gencode arch=compute_80,code=\"sm_80,compute_80\" -Xptxas "-v -O2" -lineinfo',
    '-DA=1,B=2 -DSHAPE=X,Y -DGONE -UGONE -DTILE=\"wide\" -Xcudafe --diag_suppress=177'])")
                            .recipe({});
  EXPECT_EQ(recipe.prelude,
            "#define HOST 2\n#define A 1\n#define B 2\n#define SHAPE X,Y\n#define TILE \"wide\"\n");
  EXPECT_THAT(recipe.options, ElementsAre("-gencode=arch=compute_80,code=sm_80,compute_80",
                                          "-Xptxas=-v,-O2", "-lineinfo"));
  EXPECT_THAT(refusal(simplest + "options = ['-Xcompiler -funsigned-char']"),
              HasSubstr("-funsigned-char is not supported"));
}

TEST_F(Manifests, CarryTheirHeadersAndChangeWithThem) {
  std::filesystem::create_directories(folder_.path() + "/common");
  folder_.write("k.cu",
                "#include <cuda_fp16.h>\n  # include \"a.h\" // first\n// #include \"b.h\"\n");
  folder_.write("b.h", "not this one");
  folder_.write("common/a.h", "#include \"b.h\"\n#include \"a.h\"\n");
  folder_.write("common/b.h", "one");
  const std::string text = simplest + "options = ['-I common']";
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
  const Package& package = packed(simplest + R"(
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
  std::string text = simplest + "parameters = { TILE = [2], T = ['float4'] }";
  const Recipe recipe = packed(text.replace(text.find("'k'"), 3, "'k<T, TILE>'")).recipe({0, 0});
  EXPECT_EQ(recipe.kernel, "k<float4, 2>");
  EXPECT_EQ(recipe.prelude, "");
}

TEST_F(Manifests, ASpaceThatIsTooLargeIsRefused) {
  EXPECT_THAT(refusal(simplest + "parameters = { A = 'range(1001)', B = 'range(1000)' }"),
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

TEST_F(Manifests, ValuesFillsAndRangesMustFitTheirType) {
  const auto with = [](const std::string& type, const std::string& keys) {
    return fmt::format("{}arguments = [{{ type = '{}', {}{} }}]", head, type,
                       keys.starts_with("value") ? "" : "role = 'inout', length = 'n', ", keys);
  };
  for (const auto& [type, keys, cause] : std::vector<std::array<std::string, 3>>{
           {"half", "value = 1e5", "value: 100000.0 does not fit in the type half"},
           {"float2", "value = [1, 1e39]", "1e+39 does not fit"},
           {"uint32", "value = -1", "-1 does not fit in the type uint32"},
           {"int32", "fill = 0.5", "fill: 0.5 does not fit in the type int32"},
           {"half", "fill = '100 * i'", "at i = 656, 65600 does not fit in the type half"},
           {"int8", "expect = 'i'", "expect: at i = 128, 128 does not fit"},
           {"half", "range = [0, '32 * n']", "65536.0 does not fit in the type half"},
           {"uint8", "range = [0, 257]", "256.0 does not fit in the type uint8"},
           {"uint32", "range = [-1, 1]", "-1 does not fit"},
           {"int32", "range = [0.5, 9]", "0.5 does not fit"},
           {"int32", "range = [0, 0.5]", "0.5 does not fit"},
           {"float", "range = [0, inf]", "must be finite"}}) {
    EXPECT_THAT(refusal(with(type, keys)), AllOf(StartsWith("k.toml:4: "), HasSubstr(cause)));
  }
  for (const auto& [type, keys] : {std::pair{"uint8", "range = [0, 256]"},
                                   {"int32", "range = [-3, 'n / 3']"},
                                   {"uint64", "range = [0, '2.0**64']"},
                                   {"half", "fill = -inf"},
                                   {"uint32", "value = 'block_x - 32'"},
                                   {"int32", "value = 'n / 2048'"}}) {
    EXPECT_NO_THROW(packed(with(type, keys))) << keys;
  }
}

TEST_F(Manifests, TheCriteriaChangeWithToleranceExpectationsAndRolesAlone) {
  folder_.write("y.bin", std::string(sizeof(float) * 4096, '\0'));
  const std::string text = head + R"(tolerance = { relative = 1e-5, absolute = 0 }
    arguments = [
      { type = 'float', role = 'in', length = 'n', fill = 1 },
      { type = 'float', role = 'inout', length = 'n', range = [0, 2], expect = 'i' },
      { type = 'float', role = 'out', length = 'n', expect_file = 'y.bin' },
      { type = 'float', value = 3 }])";
  const KernelSpec before = packed(text).spec();
  const auto edited = [&](const std::string& from, const std::string& to) {
    return packed(std::string{text}.replace(text.find(from), from.size(), to)).spec();
  };
  for (const auto& [from, to] : {std::pair{"1e-5", "1e-6"},
                                 {"absolute = 0", "absolute = 1"},
                                 {"expect = 'i'", "expect = 'i + 1'"},
                                 {", expect = 'i'", ""},
                                 {", expect_file = 'y.bin'", ""},
                                 {"'in'", "'inout'"},
                                 {"'out'", "'inout'"}}) {
    EXPECT_NE(edited(from, to).criteria_hash, before.criteria_hash) << from;
    EXPECT_EQ(edited(from, to).code_hash, before.code_hash) << from;
  }
  for (const auto& [from, to] : {std::pair{"4096", "2048"},
                                 {"fill = 1", "fill = 'i'"},
                                 {"[0, 2]", "[1, 5]"},
                                 {"value = 3", "value = 4"},
                                 {"tolerance", "# A comment.\ntolerance"}}) {
    EXPECT_EQ(edited(from, to).criteria_hash, before.criteria_hash) << from;
    EXPECT_EQ(edited(from, to).code_hash, before.code_hash) << from;
  }
  const KernelSpec recompiled = edited("tolerance", "options = ['--fmad=false']\ntolerance");
  EXPECT_EQ(recompiled.criteria_hash, before.criteria_hash);
  EXPECT_NE(recompiled.code_hash, before.code_hash);
  folder_.write("y.bin", std::string(sizeof(float) * 4096, '\1'));
  EXPECT_NE(packed(text).spec().criteria_hash, before.criteria_hash);
}

TEST_F(Manifests, AreRefusedWithEveryBlankNamed) {
  EXPECT_EQ(refusal(R"(source = "k.cu"
    kernel = "map<float, ?>"
    sizes = [1024, "?", "?"]
    axes = [{ name = "n", per = "?" }]
    arguments = [
      { name = "y", type = "float", role = "out", length = "?" },
      { fields = [{ name = "a", type = "?", value = 1 }] }]
    [contract]
    default_block = ["?", 1]
    [parameters]
    TILE = { values = "?" })"),
            "k.toml: fill in the blanks that are marked \"?\": line 2: template arguments of "
            "kernel; line 3: sizes; line 4: per of axis \"n\"; line 6: length of argument \"y\"; "
            "line 7: type of field \"a\" of argument 2; line 9: contract.default_block; line 11: "
            "parameters.TILE.values");
  EXPECT_EQ(refusal(simplest + "name = '?'"),
            "k.toml: fill in the blank that is marked \"?\": line 5: name");
}

TEST(Blanks, AreNotWildcardsOperatorsOrComments) {
  for (const char* text :
       {"kernel = '*k?'", "kernel = 'k<(A > 1 ? 2 : 3)>'", "name = 'a?' # '?'"}) {
    EXPECT_THAT(find_blanks(text, "k.toml"), testing::IsEmpty()) << text;
  }
}

TEST_F(Manifests, MayIncludeAsManyHeadersAsAFrameworkHas) {
  std::string includes;
  for (int i = 0; i < 5000; ++i) {
    folder_.write(fmt::format("{}.h", i), "#include \"0.h\"\n");
    includes += fmt::format("#include \"{}.h\"\n", i);
  }
  folder_.write("k.cu", includes);
  EXPECT_EQ(packed(simplest).headers().size(), 5000U);
}

TEST_F(Manifests, DrawOnlyValuesOfTheTypeThatLieWithinTheRange) {
  const Package& package = packed(head + R"(arguments = [
    { type = '__nv_fp8_e4m3', role = 'in', length = 'n', range = [0.29, 0.375] },
    { type = 'float8_e5m2', role = 'in', length = 'n', range = [-1.2, -0.75] },
    { type = 'bool', role = 'in', length = 'n' }])");
  const auto drawn = [&package](std::size_t index) {
    const Argument& buffer = package.manifest().arguments[index];
    HostValues host{package};
    std::set<double> values;
    for (const char& byte : host.of(buffer, buffer.fill, package.manifest().values({}, 1024))) {
      values.insert(load_value(buffer.type, &byte).real());
    }
    return values;
  };
  EXPECT_THAT(drawn(0), ElementsAre(0.3125, 0.34375));
  EXPECT_THAT(drawn(1), ElementsAre(-1, -0.875));
  EXPECT_THAT(drawn(2), ElementsAre(0, 1));
}

TEST_F(Manifests, HaveAnAssumedDefaultUnlessTheyNameItOrAllowOneBlock) {
  EXPECT_TRUE(has_assumed_default(packed(simplest).spec()));
  EXPECT_TRUE(has_assumed_default(packed(simplest + "contract.blocks = [64, 128]").spec()));
  for (const char* key : {"default_block = 256", "block = 64", "blocks = [64]"}) {
    EXPECT_FALSE(has_assumed_default(packed(simplest + "contract." + key).spec())) << key;
  }
}

TEST(ElementTypes, EightBitFloatsHaveCudasBitsAndLimits) {
  const auto bits = [](const char* name, double value) {
    std::uint8_t byte = 0;
    const std::string error = error_of(
        [&] { store_value(find_type(name).value(), value, reinterpret_cast<char*>(&byte)); });
    return error.find("does not fit") == std::string::npos ? int{byte} : -1;
  };
  for (const auto& [value, e4m3, e5m2] :
       std::vector<std::tuple<double, int, int>>{{1, 0x38, 0x3c},
                                                 {-1.0625, 0xb8, 0xbc},
                                                 {1.1875, 0x3a, 0x3d},
                                                 {0x1p-9, 0x01, 0x18},
                                                 {464, 0x7e, 0x5f},
                                                 {465, -1, 0x5f},
                                                 {57344, -1, 0x7b},
                                                 {61440, -1, -1},
                                                 {HUGE_VAL, -1, 0x7c}}) {
    EXPECT_EQ(bits("float8_e4m3", value), e4m3) << value;
    EXPECT_EQ(bits("__nv_fp8_e5m2", value), e5m2) << value;
  }
  const ElementType vector = find_type("__nv_fp8x4_e4m3").value();
  EXPECT_EQ(vector.name, "float8_e4m3x4");
  EXPECT_EQ(vector.bytes(), 4U);
  EXPECT_EQ(vector.alignment(), 4U);
}

TEST(ElementTypes, EveryShortFloatSurvivesTheWayThereAndBack) {
  for (const char* name : {"half", "bfloat16", "float8_e4m3", "float8_e5m2"}) {
    const ElementType type = find_type(name).value();
    for (std::uint32_t bits = 0; bits < 1U << (8 * type.bytes()); ++bits) {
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
