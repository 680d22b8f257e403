/* A plugin in C with no device code, which makes the mistake that ODD_PLUGIN names. Built with
 * another ENTRY, it has another ABI version or is no plugin at all. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <gridtune/plugin_abi.h>

static const char* declare(void* self, const gridtune_size* size, const gridtune_launch* launch,
                           const gridtune_host* host) {
  (void)self, (void)size, (void)launch, (void)host;
  return "it has no device code";
}

static const char* find_function(const void* function, void** cu_function) {
  (void)function, (void)cu_function;
  return "it has no device code";
}

static const char* find_symbol(const void* symbol, uint64_t* address, uint64_t* size) {
  (void)symbol, (void)address, (void)size;
  return "it has no device code";
}

static int wants(const char* mistake) {
  const char* wanted = getenv("ODD_PLUGIN");
  return wanted != NULL && strcmp(wanted, mistake) == 0;
}

static gridtune_contract contract = {
    .struct_size = sizeof contract, .dimensions = 1, .name = "odd"};
static const void* const functions[] = {&contract};
static gridtune_plugin_kernel kernel = {.struct_size = sizeof kernel,
                                        .contract = &contract,
                                        .functions = functions,
                                        .function_count = 1,
                                        .min_size = {10, 1, 1},
                                        .max_size = {1000, 1, 1},
                                        .declare = declare};
static const gridtune_plugin_kernel* const kernels[] = {&kernel, &kernel};
static gridtune_plugin plugin = {sizeof plugin, 1, kernels, NULL, find_function, find_symbol};

__attribute__((visibility("default"))) const gridtune_plugin* ENTRY(void) {
  static char long_name[202];
  if (wants("prints")) {
    puts("{\"result\": []}");
    fflush(stdout);
  } else if (wants("hangs")) {
    for (;;) {
      pause();
    }
  } else if (wants("null")) {
    return NULL;
  } else if (wants("error")) {
    plugin.error = "no\nluck";
  } else if (wants("no_kernel")) {
    plugin.kernel_count = 0;
  } else if (wants("twice")) {
    plugin.kernel_count = 2;
  } else if (wants("short_struct")) {
    kernel.struct_size = 8;
  } else if (wants("no_name")) {
    contract.name = "";
  } else if (wants("long_name")) {
    contract.name = memset(long_name, 'a', sizeof long_name - 1);
  } else if (wants("latin1_name")) {
    contract.name = "caf\xe9";
  } else if (wants("hostile_name")) {
    contract.name = "../'\x1b[2J<script>";
  } else if (wants("no_block")) {
    contract.min_threads = 2048;
  } else if (wants("reversed_sizes")) {
    kernel.min_size.x = 2000;
  } else if (wants("zero_size")) {
    kernel.min_size.x = 0;
  } else if (wants("extra_axis")) {
    kernel.max_size.y = 4;
  } else if (wants("illegal_sizes")) {
    contract.axes[0].size_multiple = 4096;
  }
  return &plugin;
}
