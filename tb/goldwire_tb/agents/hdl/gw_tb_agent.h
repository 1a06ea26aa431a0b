// What the batched agents share: their handles, their randomness and the log that Python drains.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace gw_tb {

using Bytes = std::vector<uint8_t>;
using Word = uint32_t;  // DPI passes a vector as these, lowest first
constexpr size_t kMaxLanes = 64;

// Starts each record of the log. native.py unpacks this.
struct RecordHeader {
  uint32_t handle, size;
  uint64_t now, a, b;
};

struct Stalls {
  double probability = 0;  // that a stall starts in a cycle
  unsigned longest = 1;
};

class Agent {
 public:
  explicit Agent(uint64_t seed = 0) : random_(seed) {}
  virtual ~Agent() = default;

  // How much of what Python queued is not done yet.
  virtual size_t pending() const { return 0; }

  int handle = 0;
  Stalls stalls;

 protected:
  // Whether a channel may act in this cycle. `stalled_for` is that channel's own count.
  bool go(unsigned& stalled_for);
  unsigned between(unsigned least, unsigned most);
  // Fills byte lanes that carry nothing, so that a design which uses them shows it.
  void fill_with_junk(void* lanes, size_t count);
  // Appends to the log. What `a` and `b` mean is up to the agent and its Python half.
  void log(uint64_t now, uint64_t a, uint64_t b, const void* data = nullptr, size_t size = 0) const;

 private:
  std::mt19937_64 random_;
};

// Takes ownership of an agent and returns its handle.
int adopt(Agent* agent);
Agent& agent_of(int handle);
[[noreturn]] void fail(const std::string& message);

template <typename T>
T& as(int handle) {
  return static_cast<T&>(agent_of(handle));
}

}  // namespace gw_tb
