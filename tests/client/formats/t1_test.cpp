#include <gridtune/plan.hpp>

#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/client/formats/packed.hpp"

namespace gridtune {
namespace {

using testing::HasSubstr;

class T1 : public Packed {
 protected:
  const Package& read() { return packed(dump(file_), "k.json"); }

  static std::string launch_of(const Package& package, const Configuration& configuration) {
    const Contract contract = package.manifest().contract(configuration);
    Launch launch;
    const Refusal refusal = Plan{contract, default_policy(contract, 1024).value(), {}}.launch(
        package.spec().sizes.at(0), launch);
    return refusal == Refusal::none ? to_text(launch) : describe(refusal);
  }

  Json file_ = Json::parse(R"json({
    "ConfigurationSpace": {
      "TuningParameters": [
        {"Name": "block_size_x", "Type": "int", "Values": "[16] + list(range(32, 96+1, 32))", "Default": 32},
        {"Name": "TILE", "Type": "uint", "Values": "[2**i for i in range(3)]", "Default": 1}],
      "Conditions": [{"Parameters": [], "Expression": "(block_size_x / TILE) % 16 == 0"}]},
    "KernelSpecification": {
      "Language": "CUDA", "KernelName": "k", "KernelFile": "k.cu", "Stream": null,
      "LocalSize": {"X": "block_size_x", "Y": "2"}, "GlobalSize": {"X": "960 // TILE", "Y": "6"},
      "Arguments": [
        {"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 8, "FillType": "Generator", "DataSource": "2 * i"},
        {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 8.0}]}})json");
  Json& kernel_ = file_["KernelSpecification"];
};

TEST_F(T1, KernelTunersDialectTakesItsGridFromTheProblemSize) {
  kernel_["ProblemSize"] = {1000, 7};
  kernel_["GridDivX"] = {"block_size_x", "TILE"};
  kernel_["Arguments"][0]["Size"] = "ProblemSize[0] * max(TILE)";
  const Package& package = read();
  EXPECT_EQ(enumerate_space(package.manifest()).configurations.size(), 8U);
  EXPECT_EQ(launch_of(package, {1, 0}), "<<<32x4, 32x2>>>");
  EXPECT_EQ(launch_of(package, {3, 1}), "<<<6x4, 96x2>>>");
  EXPECT_EQ(package.manifest().arguments[0].length->text(), "4000.0");
  EXPECT_TRUE(package.manifest().has_default);
}

TEST_F(T1, KttsDialectTakesItsGridInBlocksOrInThreads) {
  EXPECT_EQ(launch_of(read(), {1, 1}), "<<<480x6, 32x2>>>");
  kernel_["GlobalSizeType"] = "OpenCL";
  EXPECT_EQ(launch_of(read(), {1, 1}), "<<<15x3, 32x2>>>");
}

TEST_F(T1, ReferencesAndBudgetsAreHeeded) {
  kernel_["ReferenceArguments"] = Json::parse(
      R"([{"TargetName": "y", "FillType": "Generator", "DataSource": "i + 3", "ValidationThreshold": 0.1}])");
  file_["Budget"] = Json::parse(R"([{"Type": "ConfigurationCount", "BudgetValue": 5}])");
  const Manifest& manifest = read().manifest();
  EXPECT_EQ(manifest.arguments[0].expected->formula->text(), "i + 3");
  EXPECT_EQ(manifest.absolute_tolerance, 0.1);
  EXPECT_EQ(manifest.evaluations, 5U);
}

TEST_F(T1, ADefaultThatBreaksAConditionIsOnlyAReference) {
  file_["ConfigurationSpace"]["TuningParameters"][1]["Default"] = 4;
  const Manifest& manifest = read().manifest();
  EXPECT_FALSE(manifest.has_default);
  EXPECT_EQ(manifest.reference, (Configuration{1, 1}));
}

TEST_F(T1, ADefaultIsHeededHoweverItIsSpelt) {
  Json& tile = file_["ConfigurationSpace"]["TuningParameters"][1];
  for (const auto& [values, given] : {std::pair{"[1, 2]", R"("2")"},
                                      {"[1, 2]", R"(" 2.0 ")"},
                                      {"[1, 2]", R"("2**1")"},
                                      {"[1, 2]", "[2]"},
                                      {"[False, True]", R"("True")"},
                                      {"['1', '2']", "2"},
                                      {"['double', 'float']", R"("float")"},
                                      {"['double', 'float']", R"("'float'")"}}) {
    file_["ConfigurationSpace"].erase("Conditions");
    kernel_["GlobalSize"]["X"] = "1";
    tile["Values"] = values;
    tile["Default"] = Json::parse(given);
    const Manifest& manifest = read().manifest();
    EXPECT_EQ(manifest.reference, (Configuration{1, 1})) << given;
    EXPECT_TRUE(manifest.has_default) << given;
  }
}

TEST_F(T1, AxesBeyondTheProblemSizeHaveAGridOfOne) {
  kernel_["ProblemSize"] = 1000;
  folder_.write("k.cu", "int sides[] = {grid_size_x, grid_size_y, grid_size_z, block_size_z};");
  EXPECT_EQ(read().recipe({1, 0}).prelude,
            "#define kernel_tuner 1\n#define grid_size_x 32\n#define block_size_z 1\n"
            "#define grid_size_y 1\n#define grid_size_z 1\n");
  folder_.write("k.cu", "#define grid_size_y 1\nconst int grid_size_z = gridDim.z;");
  EXPECT_EQ(read().recipe({1, 0}).prelude, "#define kernel_tuner 1\n");
}

TEST_F(T1, TypeNamesConstantsNegativeRangesAndEveryLimitAreHeeded) {
  folder_.write("k.cu", "__constant__ int n;");
  kernel_["KernelTypeNames"] = {"float", "int"};
  kernel_["Arguments"][1]["MemType"] = "Constant";
  kernel_["Arguments"].push_back(Json::parse(R"({"Name": "z", "Type": "float", "Size": 8,
    "MemoryType": "Vector", "FillType": "Random", "FillValue": -3, "AccessType": "ReadOnly", "Output": 1})"));
  kernel_["ReferenceArguments"] = Json::parse(R"([
    {"TargetName": "y", "FillType": "Constant", "FillValue": 1, "ValidationThreshold": 0.001},
    {"TargetName": "z", "FillType": "Constant", "FillValue": 1, "ValidationThreshold": 0.5}])");
  file_["Budget"] = Json::parse(R"([{"Type": "ConfigurationCount", "BudgetValue": 5},
                                    {"Type": "ConfigurationCount", "BudgetValue": 9}])");
  const Manifest& manifest = read().manifest();
  EXPECT_EQ(manifest.kernel, "k<float, int>");
  EXPECT_EQ(manifest.constants.at(0).fill.formula->real({}), 8);
  EXPECT_EQ(manifest.arguments[2].fill.range->first.real({}), -3);
  EXPECT_EQ(manifest.arguments[2].fill.range->second.real({}), 0);
  EXPECT_EQ(manifest.absolute_tolerance, 0.001);
  EXPECT_EQ(manifest.evaluations, 5U);
}

TEST_F(T1, WhatWouldBeMisreadIsRefusedButOpensIfItWasStored) {
  const std::string tile = "/ConfigurationSpace/TuningParameters/1";
  const std::string kernel = "/KernelSpecification";
  kernel_["ReferenceArguments"] = Json::parse(
      R"([{"TargetName": "y", "FillType": "Constant", "FillValue": 3, "ValidationThreshold": 0.1}])");
  for (const auto& [pointer, value, cause] : std::vector<std::array<std::string, 3>>{
           {tile + "/Default", "two", "Default: two is not a number"},
           {tile + "/Values", "[1, -2]", "-2 does not fit in the type uint"},
           {tile + "/Values", "[1, 0.5]", "0.5 does not fit in the type uint"},
           {kernel + "/GlobalSizeType", "Threads", "Threads is none of"},
           {kernel + "/Arguments/0/Type", "float16", "16 floats"},
           {kernel + "/Arguments/0/TypeSize", "8", "has 4 bytes, not 8"},
           {kernel + "/Arguments/0/DataSource", "i * 1e38", "at i = 4, 4e+38 does not fit"},
           {kernel + "/Arguments/1/FillValue", "8.5", "8.5 does not fit in the type int32"},
           {kernel + "/ReferenceArguments/0/ValidationMethod", "Relative",
            "Relative is none of"}}) {
    Json changed = file_;
    changed[Json::json_pointer{pointer}] = value;
    EXPECT_THAT(refusal(dump(changed), "k.json"), HasSubstr(cause));
    EXPECT_NO_THROW(read_t1_file(dump(changed), "k.json")) << cause;
  }
}

TEST_F(T1, WhatIsUnsupportedIsRefusedByName) {
  for (const auto& [pointer, value] : {std::pair{"/Language", "OpenCL"},
                                       {"/Language", "Vulkan"},
                                       {"/Arguments/0/FillType", "Script"},
                                       {"/Arguments/0/FillType", "BinaryHDF"},
                                       {"/Arguments/0/MemoryType", "Local"},
                                       {"/Arguments/0/Type", "custom"}}) {
    Json changed = file_;
    changed["KernelSpecification"][Json::json_pointer{pointer}] = value;
    EXPECT_THAT(refusal(dump(changed), "k.json"),
                HasSubstr(std::string{value} + " is not supported"));
  }
  file_["ConfigurationSpace"]["TuningParameters"][0]["Values"] = "open('x')";
  EXPECT_EQ(refusal(dump(file_), "k.json"),
            "k.json: ConfigurationSpace: TuningParameters[0]: Values: the function open() is not "
            "supported");
}

}  // namespace
}  // namespace gridtune
