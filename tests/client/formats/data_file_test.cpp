#include "client/formats/manifest/data_file.hpp"

#include <cmath>
#include <random>

#include "tests/client/formats/packed.hpp"

namespace gridtune {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::string npy(const std::string& header, std::string_view data) {
  return std::string{"\x93NUMPY\x01\x00", 8} + static_cast<char>(header.size()) + '\0' + header +
         std::string{data};
}

template <class T>
std::string raw_values(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
std::string array_of(const std::string& code, const std::vector<T>& values) {
  return npy(fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},), }}", code,
                         values.size()),
             raw_values(values));
}

std::string read_as(const char* type, const std::string& bytes, const char* name = "x.bin") {
  return read_data_file(bytes, find_type(type).value(), name);
}

std::string refusal_as(const char* type, const std::string& bytes, const char* name = "x.bin") {
  return error_of([&] { read_as(type, bytes, name); });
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

TEST(DataFiles, ComplexNumbersAndRecordsFillVectors) {
  const std::string four = raw_values<float>({1, 2, 3, 4});
  const auto pairs = [&four](const std::string& descr) {
    return npy("{'descr': " + descr + ", 'fortran_order': False, 'shape': (2L,), }", four);
  };
  EXPECT_EQ(read_as("float2", pairs("'<c8'")), four);
  EXPECT_EQ(read_as("float2", pairs("[('x', '<f4'), ('y', '<f4')]")), four);
  EXPECT_THAT(values_in<double>(read_as("cuDoubleComplex", pairs("'<c8'"))),
              ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(refusal_as("float", pairs("'<c8'")), HasSubstr("need a type such as float2"));
  EXPECT_THAT(refusal_as("float2", pairs("[('x', '<f4'), ('y', '<i4')]")), HasSubstr("differ"));

  std::string big = raw_values<double>({8, 7, 4, 3, 6, 5, 2, 1});
  std::ranges::reverse(big);
  EXPECT_THAT(
      values_in<double>(read_as(
          "double2", npy("{'descr': '>c16', 'fortran_order': True, 'shape': (2, 2), }", big))),
      ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
}

TEST(DataFiles, TwoPlainBytesAreOnlyABfloat16) {
  const std::string one = array_of<std::uint16_t>("<V2", {0x3f80});
  EXPECT_EQ(read_as("bfloat16", one), "\x80\x3f");
  EXPECT_THAT(refusal_as("half", one), HasSubstr("\"<V2\""));
}

TEST(DataFiles, EightBitFloatsAreConvertedOrRawButNeverNamedText) {
  EXPECT_EQ(read_as("float8_e4m3", array_of<float>("<f4", {1, -2})), "\x38\xc0");
  EXPECT_EQ(read_as("float8_e4m3", array_of<char>("<V1", {0x38})), "\x38");
  EXPECT_EQ(read_as("float8_e4m3", array_of<char>("<f1", {0x3c})), "\x38");
  EXPECT_EQ(read_as("float8_e4m3", "1,2,3,4,5"), "1,2,3,4,5");
  EXPECT_THAT(refusal_as("float8_e4m3", "1,2,3,4,5", "x.csv"), StartsWith("is text"));
}

TEST(DataFiles, AValueThatDoesNotFitIsRefusedByIndex) {
  const auto second = [](const char* type, double value) {
    return refusal_as(type, array_of<double>("<f8", {1, value}));
  };
  EXPECT_EQ(second("half", 65520), "has 65520.0 at index 1, which does not fit in the type half");
  EXPECT_THAT(second("float", -1e39), StartsWith("has -1e+39 at index 1"));
  EXPECT_THAT(second("bfloat16", 3.4e38), StartsWith("has 3.4e+38 at index 1"));
  EXPECT_THAT(second("int32", 0.5), StartsWith("has 0.5 at index 1"));
  EXPECT_THAT(second("uint64", -1), StartsWith("has -1.0 at index 1"));
  EXPECT_THAT(second("int8", std::nan("")), StartsWith("has nan at index 1"));
  const std::string huge = array_of<std::uint64_t>("<u8", {(1ULL << 63U) + 5});
  EXPECT_THAT(refusal_as("int64", huge), StartsWith("has 9223372036854775813 at index 0"));

  EXPECT_THAT(values_in<double>(read_as("double", huge)), ElementsAre(0x1p63));
  EXPECT_THAT(values_in<std::uint64_t>(read_as("uint64", array_of<double>("<f8", {0x1p63}))),
              ElementsAre(1ULL << 63U));
  EXPECT_THAT(
      values_in<std::uint16_t>(read_as("half", array_of<double>("<f8", {65519, -HUGE_VAL}))),
      ElementsAre(0x7bff, 0xfc00));
}

TEST(DataFiles, TextIsOnlyDataToBytes) {
  for (const std::string& text :
       {"1.5\n2.5\n3.5\n4.5\n"s, "1,2\n"s, "[1, 2.5]"s, "x;gr\xf6\xdf\x65\r\n1,5;2,5\r\n3;4\r\n"s,
        "\xef\xbb\xbf-1e3\n"s, "\xff\xfe\x31\0\n\0\x32\0"s, "x,y\n"s,
        "数值,标签\n1.5,甲\n2.5,乙\n"s, "значение;метка\r\n1;да\r\n2;нет"s,
        "<html><body>404 Not Found</body></html> "s}) {
    EXPECT_THAT(refusal_as("float", text, "x.raw"), StartsWith("is text")) << text;
    EXPECT_THAT(refusal_as("int16", text), StartsWith("is text")) << text;
    EXPECT_EQ(read_as("uint8", text, "x.csv"), text);
  }
}

TEST(DataFiles, APrintableFileThatIsNamedAsTextIsRefusedAtAnyLength) {
  for (const char* name : {"x.txt", "x.CSV", "x.tsv"}) {
    for (const std::string& text : {"0x1 0x2 0x3 0x44"s, "1234"s, "7"s, "\xff\xfe\x37\0"s}) {
      EXPECT_THAT(refusal_as("int32", text, name), StartsWith("is text")) << text;
    }
    const std::string raw = raw_values<std::int32_t>({1, 2, 65, 0});
    EXPECT_EQ(read_as("int32", raw, name), raw);
  }
  EXPECT_EQ(read_as("int32", "1234"), "1234");
}

TEST(DataFiles, OtherFormatsAreRefusedByName) {
  const std::string tensors = R"({"x":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})";
  for (const auto& [bytes, format] : std::vector<std::pair<std::string, const char*>>{
           {"PK\3\4\0\0\x08\x08"s, ".npz or a .pt"},
           {"\x1f\x8b\x08\0\0\0\0\0\0\3"s + std::string(10, '\0'), "gzip"},
           {raw_values<std::uint64_t>({tensors.size()}) + tensors + "\0\0\0\0"s, "safetensors"},
           {"\x89HDF\r\n\x1a\n", "HDF5"},
           {"\x80\x04\x95\0\0\0\0."s, "pickle"},
           {raw_values<std::uint32_t>({0xfeff, '1', '.', '5', '\n'}), "UTF-32"},
           {"P5\n2 2\n255\n\0\0\0\0"s, "Netpbm"}}) {
    EXPECT_THAT(refusal_as("float", bytes), HasSubstr(format));
    EXPECT_THAT(refusal_as("uint8", bytes), HasSubstr(format));
    EXPECT_EQ(read_as("uint8", bytes, "x.RAW"), bytes);
  }
  EXPECT_THAT(refusal_as("uint8", "version https://git-lfs.github.com/spec/v1\n", "x.raw"),
              HasSubstr("git lfs pull"));
  EXPECT_THAT(refusal_as("float", "\xc2\x93NUMPY\1", "x.npy"), HasSubstr("no NumPy header"));
}

TEST(DataFiles, RawValuesAreTakenEvenIfTheirBytesCanBePrinted) {
  for (int hundredths = -2000; hundredths <= 2000; ++hundredths) {
    for (const std::size_t count : {1, 3, 256}) {
      const std::string floats =
          raw_values(std::vector(count, static_cast<float>(hundredths / 100.0)));
      ASSERT_EQ(read_as("float", floats), floats) << hundredths;
    }
  }
  const std::string digits = raw_values<std::uint16_t>({'1', '.', '5', '\n'});
  EXPECT_EQ(read_as("uint16", digits), digits);
  EXPECT_THAT(refusal_as("uint16", digits, "x.txt"), StartsWith("is text"));
  std::mt19937_64 random{1};
  for (int trial = 0; trial < 20'000; ++trial) {
    const std::string noise = raw_values<std::uint64_t>({random(), random(), random()});
    ASSERT_EQ(read_as("uint32", noise), noise);
  }
}

}  // namespace
}  // namespace gridtune
