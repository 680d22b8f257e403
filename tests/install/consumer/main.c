#include <stdio.h>

#include <gridtune/gridtune.h>

int main(void) {
  const gridtune_contract contract = {.struct_size = sizeof contract, .name = "consumer"};
  const gridtune_contract nameless = {.struct_size = sizeof nameless};
  gridtune_handle* handle = NULL;
  gridtune_answer answer;

  /* A refusal unwinds inside the library, which a badly linked one does not survive. */
  if (gridtune_open(&nameless, NULL, &handle) != GRIDTUNE_INVALID_CONTRACT) {
    return 1;
  }
  if (gridtune_open(&contract, NULL, &handle) != GRIDTUNE_OK ||
      gridtune_query(handle, 1000, 1, 1, &answer) != GRIDTUNE_OK) {
    fprintf(stderr, "%s\n", gridtune_last_error());
    return 1;
  }
  printf("<<<%u, %u>>>\n", answer.launch.grid.x, answer.launch.block.x);
  gridtune_close(handle);
  return 0;
}
