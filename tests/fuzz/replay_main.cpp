// Runs each file that standard input lists, and prints a line with its outcome. The first without one is the culprit.
#include <iostream>

#include "targets.h"

int main() {
  for (std::string path; std::getline(std::cin, path);) {
    try {
      std::cout << lanewise::fuzz::replay(path) << std::endl;
    } catch (const std::exception& error) {
      std::cerr << error.what() << '\n';
      return 1;
    }
  }
}
