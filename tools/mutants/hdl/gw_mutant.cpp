// +mutants=3,17 turns those mutants on. +mutant_notes=FILE adds these lines to the file:
// "matters N" when mutant N first would change a value, and at exit "seconds S" of CPU time.

#include <cstdio>
#include <ctime>
#include <sstream>
#include <string>
#include <vector>

#include "svdpi.h"
#include "verilated.h"

namespace {

std::string plusarg(const std::string& prefix) {
  const std::string whole = Verilated::commandArgsPlusMatch(prefix.c_str());
  return whole.empty() ? whole : whole.substr(prefix.size() + 1);
}

class Switches {
 public:
  Switches() : notes_(std::fopen(plusarg("mutant_notes=").c_str(), "a")) {
    std::istringstream numbers(plusarg("mutants="));
    for (std::string number; std::getline(numbers, number, ',');) at(std::stoi(number)).on = true;
  }

  ~Switches() { note("seconds", static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

  bool is_on(int number, bool matters) {
    Switch& own = at(number);
    if (matters && !own.noted) {
      own.noted = true;
      note("matters", number);
    }
    return own.on;
  }

 private:
  struct Switch {
    bool on = false;
    bool noted = false;
  };

  Switch& at(std::size_t number) {
    if (number >= switches_.size()) switches_.resize(number + 1);
    return switches_[number];
  }

  void note(const char* word, double value) {
    if (!notes_) return;
    std::fprintf(notes_, "%s %g\n", word, value);
    std::fflush(notes_);
  }

  std::FILE* notes_;
  std::vector<Switch> switches_;
};

}  // namespace

extern "C" svBit gw_mutant_is_on(int number, svBit matters) {
  static Switches switches;
  return switches.is_on(number, matters);
}
