#include <gridtune/plugin.hpp>

#include "sample_matrix.cuh"
#include "spmv_csr.cuh"

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(spmv_csr, spmv_csr_contract)
      .sizes(1 << 10, 1 << 24)
      .arguments([](gridtune::Size rows) {
        if (rows.x > INT32_MAX / sample_row_length) {
          throw std::range_error("the sample matrix would have too many entries for int offsets");
        }
        const std::uint64_t entries = rows.x * sample_row_length;
        const auto row_starts = in<int>(rows.x + 1).named("row_starts");
        const auto columns = in<int>(entries).named("columns");
        const auto values = in<float>(entries).named("values");
        setup(build_sample_matrix, gridtune::covering(rows.x), row_starts, columns, rows.x);
        return std::tuple{CsrMatrix{row_starts, columns, values, static_cast<int>(rows.x)},
                          in<float>(rows.x).named("x"), out<float>(rows.x).named("y")};
      });
}
