// The queue behind the AXI4-Lite master.
#include <deque>

#include "gw_tb_agent.h"

namespace gw_tb {
namespace {

// Logs (address, value, one byte that says whether it is a write): a write as it starts, since the
// design may act before it responds, and a read as it ends.
class Registers : public Agent {
 public:
  using Agent::Agent;

  size_t pending() const override { return accesses_.size(); }

  void queue(bool write, uint32_t address, uint32_t data) {
    accesses_.push_back({write, address, data});
  }

  bool next(uint64_t now, uint8_t* write, uint32_t* address, uint32_t* data) {
    if (accesses_.empty() || !may_go()) return false;
    const Access& access = accesses_.front();
    *write = access.write;
    *address = access.address;
    *data = access.data;
    if (access.write) log(now, access.address, access.data, &access.write, 1);
    return true;
  }

  bool may_go() { return go(stalled_for_); }

  void done(uint64_t now, uint32_t read_data) {
    const Access& access = accesses_.front();
    if (!access.write) log(now, access.address, read_data, &access.write, 1);
    accesses_.pop_front();
  }

 private:
  struct Access {
    uint8_t write;
    uint32_t address, data;
  };

  std::deque<Access> accesses_;
  unsigned stalled_for_ = 0;
};

}  // namespace
}  // namespace gw_tb

using namespace gw_tb;

extern "C" {

// Called from Python.

int gw_tb_registers_create(uint64_t seed) { return adopt(new Registers(seed)); }

void gw_tb_registers_queue(int handle, unsigned write, uint32_t address, uint32_t data) {
  as<Registers>(handle).queue(write, address, data);
}

// Called from SystemVerilog.

uint8_t gw_tb_registers_next(int handle, uint64_t now, uint8_t* write, uint32_t* address,
                             uint32_t* data) {
  return as<Registers>(handle).next(now, write, address, data);
}

uint8_t gw_tb_registers_go(int handle) { return as<Registers>(handle).may_go(); }

void gw_tb_registers_done(int handle, uint64_t now, uint32_t data) {
  as<Registers>(handle).done(now, data);
}

}  // extern "C"
