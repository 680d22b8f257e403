/* The C API, as a C compiler sees it. */
#include <gridtune/gridtune.h>

int query_from_c(const char* table, gridtune_answer* answer) {
  const gridtune_contract contract = {
      .struct_size = sizeof contract, .name = "saxpy", .axes = {{.grid_stride = 1}}};
  const gridtune_device device = {.name = "Card", .compute_major = 9, .sm_count = 100};
  const gridtune_options options = {
      .struct_size = sizeof options, .device = &device, .table = table};
  gridtune_handle* handle = 0;
  gridtune_status status = gridtune_open(&contract, &options, &handle);
  if (status == GRIDTUNE_OK) {
    status = gridtune_query(handle, 1000000, 1, 1, answer);
  }
  gridtune_close(handle);
  return (int)status;
}
