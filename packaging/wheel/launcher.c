// What a wheel puts on PATH as `gridtune` and `gridtuned`. It becomes the program of its own name
// in the package. A Python script would take as long as the rest of `gridtune run`, and would pass
// on the signals that Python ignores and the variables that it sets. This needs only libc.
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// From the folder of scripts to that of packages: in an environment, a user's folder or a system's
// prefix, then after pip's --home, then after its --target, then in uv's cache, which it may link
// to.
static const char* const sites[] = {"../lib*/python*/*-packages", "../lib/python", "..",
                                    "../scripts/../.."};

static bool is_newer(const struct timespec* a, const struct timespec* b) {
  return a->tv_sec != b->tv_sec ? a->tv_sec > b->tv_sec : a->tv_nsec > b->tv_nsec;
}

// Several Pythons may share a folder of scripts. As with any script, the last to install wins.
static char* find_site(const char* scripts) {
  char literal[2 * PATH_MAX];
  char* end = literal;
  for (const char* letter = scripts; *letter != '\0'; ++letter) {
    if (strchr("\\*?[", *letter) != NULL) {
      *end++ = '\\';
    }
    *end++ = *letter;
  }
  *end = '\0';

  char* site = NULL;
  struct timespec newest = {0};
  for (size_t i = 0; site == NULL && i < sizeof sites / sizeof *sites; ++i) {
    char* pattern = NULL;
    glob_t found;
    if (asprintf(&pattern, "%s/%s/gridtune-" GRIDTUNE_VERSION ".dist-info", literal, sites[i]) <
        0) {
      break;
    }
    const size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    for (size_t j = 0; j < count; ++j) {
      struct stat record;
      if (stat(found.gl_pathv[j], &record) == 0 &&
          (site == NULL || is_newer(&record.st_mtim, &newest))) {
        newest = record.st_mtim;
        free(site);
        site = strndup(found.gl_pathv[j], strrchr(found.gl_pathv[j], '/') - found.gl_pathv[j]);
      }
    }
    globfree(&found);
    free(pattern);
  }
  return site;
}

// A package with only the client must not hide a gridtune that was installed in another way. Only
// the folders after this program's own count, so that two launchers cannot start each other.
static void become_next_on_path(const char* name, char** arguments) {
  const char* variable = getenv("PATH");
  char* folders = strdup(variable != NULL ? variable : "");
  char next[PATH_MAX] = "";
  struct stat self;
  char* rest = stat("/proc/self/exe", &self) == 0 ? folders : NULL;
  for (const char* folder = strsep(&rest, ":"); folder != NULL; folder = strsep(&rest, ":")) {
    char path[PATH_MAX];
    struct stat file;
    if (*folder != '/' || snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX ||
        stat(path, &file) != 0 || !S_ISREG(file.st_mode) || access(path, X_OK) != 0) {
      continue;
    }
    if (file.st_dev == self.st_dev && file.st_ino == self.st_ino) {
      next[0] = '\0';
    } else if (next[0] == '\0') {
      memcpy(next, path, sizeof next);
    }
  }
  free(folders);
  if (next[0] != '\0') {
    execv(next, arguments);
  }
}

int main(int count, char** arguments) {
  (void)count;
  char scripts[PATH_MAX] = "";
  if (readlink("/proc/self/exe", scripts, sizeof scripts - 1) < 0) {
    perror("gridtune: cannot read /proc/self/exe");
    return EXIT_FAILURE;
  }
  char* name = strrchr(scripts, '/');
  *name++ = '\0';

  char* site = find_site(scripts);
  if (site == NULL) {
    fprintf(stderr, "%s: no Python package of gridtune belongs to %s; install it again with pip\n",
            name, scripts);
    return EXIT_FAILURE;
  }
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s/gridtune/missing.txt", site);
  FILE* missing = fopen(path, "re");
  if (missing == NULL) {
    snprintf(path, sizeof path, "%s/gridtune/bin/%s", site, name);
    execv(path, arguments);
    fprintf(stderr, "%s: cannot run %s: %s\n", name, path, strerror(errno));
  } else {
    become_next_on_path(name, arguments);
    char line[BUFSIZ];
    fprintf(stderr, "%s: %s", name, fgets(line, sizeof line, missing) != NULL ? line : "\n");
    fclose(missing);
  }
  free(site);
  return EXIT_FAILURE;
}
