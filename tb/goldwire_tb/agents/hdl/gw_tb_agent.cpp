#include "gw_tb_agent.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

// Declared here because verilated.h alone would double the time that this file takes to compile.
void vl_fatal(const char* file, int line, const char* hierarchy, const char* message);

namespace gw_tb {
namespace {

std::vector<std::unique_ptr<Agent>> agents;
Bytes records, drained_records;

}  // namespace

bool Agent::go(unsigned& stalled_for) {
  if (stalled_for == 0 && stalls.probability > 0 &&
      std::bernoulli_distribution(stalls.probability)(random_)) {
    stalled_for = between(1, stalls.longest);
  }
  if (stalled_for == 0) return true;
  stalled_for = std::min(stalled_for, stalls.longest) - 1;
  return false;
}

unsigned Agent::between(unsigned least, unsigned most) {
  return least + random_() % (most - least + 1);
}

void Agent::fill_with_junk(void* lanes, size_t count) {
  std::memset(lanes, between(1, UINT8_MAX), count);
}

void Agent::log(uint64_t now, uint64_t a, uint64_t b, const void* data, size_t size) const {
  const RecordHeader header{uint32_t(handle), uint32_t(size), now, a, b};
  const auto* header_bytes = reinterpret_cast<const uint8_t*>(&header);
  const auto* data_bytes = static_cast<const uint8_t*>(data);
  records.insert(records.end(), header_bytes, header_bytes + sizeof header);
  records.insert(records.end(), data_bytes, data_bytes + size);
}

int adopt(Agent* agent) {
  agents.emplace_back(agent);
  return agent->handle = agents.size();
}

Agent& agent_of(int handle) {
  if (size_t(handle) > agents.size()) fail("this test leaves an agent of the harness unattached");
  return *agents[handle - 1];
}

void fail(const std::string& message) {
  vl_fatal("", 0, "", message.c_str());
  std::abort();
}

}  // namespace gw_tb

using namespace gw_tb;

extern "C" {

void gw_tb_clear() {
  agents.clear();
  records.clear();
}

// Returns the log so far, which stays valid until the next call.
const uint8_t* gw_tb_drain(uint64_t* size) {
  drained_records.swap(records);
  records.clear();
  *size = drained_records.size();
  return drained_records.data();
}

void gw_tb_set_stalls(int handle, double probability, unsigned longest) {
  agent_of(handle).stalls = {probability, longest};
}

uint64_t gw_tb_pending(int handle) { return agent_of(handle).pending(); }

}  // extern "C"
