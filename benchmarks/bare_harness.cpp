// Plays a script of bare_script.py with no Python, no cocotb and no model: it toggles the clock, and
// compares all that the agents' C++ sees with the recording. Prints each stretch's CPU seconds.
#include <algorithm>
#include <cstring>
#include <ctime>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "Vtop.h"
#include "gw_tb_agent.h"
#include "verilated_vpi.h"

extern "C" {
const char* gw_tb_drain(uint64_t* size);
int gw_tb_stream_create(uint64_t seed, unsigned lanes);
int gw_tb_probe_create(unsigned size);
int gw_tb_registers_create(uint64_t seed);
int gw_tb_memory_create(uint64_t seed, unsigned lanes, uint64_t size);
void gw_tb_stream_send(int handle, const char* frame, uint64_t size, uint64_t user);
void gw_tb_registers_queue(int handle, unsigned write, uint32_t address, uint32_t data);
void gw_tb_memory_write(int handle, uint64_t address, const char* data, uint64_t size);
}

namespace {

constexpr uint64_t kPsPerCycle = 4000;

struct Line {
  std::function<void(Line&)> action;
  uint64_t a, b, c, d;
  std::string data;
};

[[noreturn]] void fail(const std::string& message) {
  std::cerr << "bare harness: " << message << "\n";
  std::exit(1);
}

// A log's records, agent by agent. Within a cycle, each build runs the agents in an order of its own.
std::vector<std::string_view> by_agent(std::string_view log) {
  std::vector<std::string_view> records;
  for (gw_tb::RecordHeader header; !log.empty(); log.remove_prefix(records.back().size())) {
    std::memcpy(&header, log.data(), sizeof header);
    records.push_back(log.substr(0, sizeof header + header.size));
  }
  std::stable_sort(records.begin(), records.end(), [](auto first, auto second) {
    return std::memcmp(first.data(), second.data(), sizeof gw_tb::RecordHeader::handle) < 0;
  });
  return records;
}

class Player {
 public:
  Player() { top_.eval(); }  // or initial values would overwrite what the script sets

  std::vector<Line> read(std::istream& script) const {
    std::vector<Line> lines;
    std::string verb;
    size_t size;
    for (Line line; script >> verb >> line.a >> line.b >> line.c >> line.d >> size;) {
      if (actions_.count(verb) == 0) fail("the script has the unknown verb " + verb);
      line.action = actions_.at(verb);
      line.data.resize(size);
      script.ignore().read(line.data.data(), size);
      lines.push_back(line);
    }
    return lines;
  }

 private:
  void set(Line& line) {
    const vpiHandle signal = vpi_handle_by_name(line.data.data(), nullptr);
    if (signal == nullptr) fail("the design has no public signal " + line.data);
    std::string digits = std::to_string(line.a);
    s_vpi_value value{vpiDecStrVal, {digits.data()}};
    vpi_put_value(signal, &value, nullptr, vpiNoDelay);
  }

  void run(const Line& line) {
    for (; cycle_ < line.a; ++cycle_) {
      for (const int level : {0, 1}) {
        top_.contextp()->time(cycle_ * kPsPerCycle + level * kPsPerCycle / 2);
        top_.clk_i = level;
        top_.eval();
      }
    }
    uint64_t size;
    const char* log = gw_tb_drain(&size);
    if (by_agent({log, size}) != by_agent(line.data)) {
      fail("the design left the recording before cycle " + std::to_string(cycle_));
    }
  }

  Vtop top_{""};
  uint64_t cycle_ = 0;
  std::clock_t began_ = 0;
  const std::map<std::string, std::function<void(Line&)>> actions_ = {
      {"set", [this](Line& l) { set(l); }},
      {"run", [this](Line& l) { run(l); }},
      {"begin", [this](Line&) { began_ = std::clock(); }},
      {"end", [this](Line&) { std::cout << 1.0 * (std::clock() - began_) / CLOCKS_PER_SEC << "\n"; }},
      {"stream_create", [](Line& l) { gw_tb_stream_create(l.a, l.b); }},
      {"probe_create", [](Line& l) { gw_tb_probe_create(l.a); }},
      {"registers_create", [](Line& l) { gw_tb_registers_create(l.a); }},
      {"memory_create", [](Line& l) { gw_tb_memory_create(l.a, l.b, l.c); }},
      {"stream_send", [](Line& l) { gw_tb_stream_send(l.a, l.data.data(), l.b, l.c); }},
      {"registers_queue", [](Line& l) { gw_tb_registers_queue(l.a, l.b, l.c, l.d); }},
      {"memory_write", [](Line& l) { gw_tb_memory_write(l.a, l.b, l.data.data(), l.c); }},
  };
};

}  // namespace

int main(int argc, char** argv) {
  std::ifstream script(argc == 2 ? argv[1] : "", std::ios::binary);
  if (!script) fail("name one script that can be read");
  Verilated::commandArgs(argc, argv);
  Player player;
  for (Line& line : player.read(script)) line.action(line);
}
