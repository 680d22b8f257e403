/* A plugin that aborts while it is being loaded. */
#include <stdlib.h>

#include <gridtune/plugin_abi.h>

__attribute__((constructor)) static void give_up(void) { abort(); }

__attribute__((visibility("default"))) const gridtune_plugin* gridtune_plugin_v1(void) {
  return NULL;
}
