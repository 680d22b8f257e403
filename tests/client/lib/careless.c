/* An application that never closes its handles. As a program or a library, it launches a size of
 * 1000 once before main, and ten times as it ends. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gridtune/gridtune.h>

static gridtune_handle* counted;
/* Another, since a table check at the exit would put its report off. */
static gridtune_handle* busy;
static pid_t first_process;

static void launch(gridtune_handle* handle, uint64_t size) {
  gridtune_answer answer;
  if (gridtune_query(handle, size, 1, 1, &answer) != GRIDTUNE_OK) {
    abort();
  }
}

GRIDTUNE_API void launch_often(int times) {
  for (int i = 0; i < times; ++i) {
    launch(counted, 1000);
  }
}

static void end(void) { launch_often(getpid() == first_process ? 10 : 0); }

__attribute__((constructor)) static void begin(void) {
  const gridtune_contract contract = {.struct_size = sizeof contract, .name = "saxpy"};
  const gridtune_device device = {.name = "Card", .sm_count = 100};
  const gridtune_options options = {.struct_size = sizeof options, .device = &device};
  first_process = getpid();
  if (atexit(end) != 0 || gridtune_open(&contract, &options, &counted) != GRIDTUNE_OK ||
      gridtune_open(&contract, &options, &busy) != GRIDTUNE_OK) {
    abort();
  }
  launch_often(1);
}

/* A size of 0 is no demand, so this thread has nothing to report itself. */
static void* query_for_ever(void* unused) {
  for (;;) {
    launch(busy, 0);
  }
  return unused;
}

int main(void) {
  launch_often(100);
  if (fork() == 0) {
    return 0;
  }
  int status = 1;
  wait(&status);
  pthread_t thread;
  return status != 0 || pthread_create(&thread, NULL, query_for_ever, NULL) != 0;
}
