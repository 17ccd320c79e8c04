// A program of somebody else's, which builds a project with the installed library.
#include <cstdio>

#include "project/build.h"

int main(int /*count*/, char** arguments) try {
  const smidge::Build result = smidge::build(smidge::read_project(arguments[1]), [](const std::string&) {});
  smidge::save_build(result, arguments[2], false);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
