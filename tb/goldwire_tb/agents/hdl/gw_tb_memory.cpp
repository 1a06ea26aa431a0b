// Host memory behind AXI4. It takes the liberties that AXI allows: a read sees memory as it was when
// its address was taken, a write lands only with its response, and IDs overtake each other.
#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <unordered_map>
#include <vector>

#include "gw_tb_agent.h"

namespace gw_tb {
namespace {

class SparseBytes {
 public:
  void read(uint64_t address, uint8_t* data, size_t size) {
    for_each_page(address, size, [&](uint8_t* stored, size_t done, size_t count) {
      std::memcpy(data + done, stored, count);
    });
  }

  void write(uint64_t address, const uint8_t* data, size_t size) {
    for_each_page(address, size, [&](uint8_t* stored, size_t done, size_t count) {
      std::memcpy(stored, data + done, count);
    });
  }

  // Whole pages that the caller keeps, such as a guest's RAM. A null `bytes` takes them back.
  void share(uint64_t address, uint8_t* bytes, uint64_t size) {
    const auto same = [&](const Shared& each) { return each.address == address; };
    shared_.erase(std::remove_if(shared_.begin(), shared_.end(), same), shared_.end());
    if (bytes != nullptr) shared_.push_back({address, size, bytes});
  }

 private:
  static constexpr size_t kPage = 4096;

  struct Shared {
    uint64_t address, size;
    uint8_t* bytes;
  };

  uint8_t* find(uint64_t address) {
    for (const Shared& each : shared_) {
      if (address - each.address < each.size) return each.bytes + (address - each.address);
    }
    return pages_[address / kPage].data() + address % kPage;
  }

  template <typename Action>
  void for_each_page(uint64_t address, size_t size, Action action) {
    for (size_t done = 0; done < size;) {
      const size_t offset = (address + done) % kPage;
      const size_t count = std::min(size - done, kPage - offset);
      action(find(address + done), done, count);
      done += count;
    }
  }

  std::unordered_map<uint64_t, std::array<uint8_t, kPage>> pages_;
  std::vector<Shared> shared_;
};

struct Burst {
  int id;
  uint64_t address;  // of the first byte that it may touch
  unsigned beats, beat_size;
  uint64_t due = 0;
  Bytes data, strobes;  // both start at `base()`

  uint64_t base() const { return address - address % beat_size; }
};

struct WriteBeat {
  std::array<uint8_t, kMaxLanes> data;
  uint64_t strobes;
  bool last;
};

// Logs each run of bytes that lands as (address, 0, the bytes), and each read as (address, length).
class Memory : public Agent {
 public:
  Memory(uint64_t seed, size_t lanes, uint64_t size) : Agent(seed), lanes_(lanes), size_(size) {}

  SparseBytes bytes;
  unsigned least_latency = 0, most_latency = 0;
  std::vector<std::pair<uint64_t, uint64_t>> faults;  // half-open ranges that answer with an error

  size_t pending() const override {
    return reads_.size() + reading_.size() + unfilled_.size() + writes_.size();
  }

  void start_cycle(uint64_t now, uint8_t* awready, uint8_t* wready, uint8_t* arready) {
    now_ = now;
    ++cycle_;
    *awready = go(aw_stall_);
    *wready = go(w_stall_);
    *arready = go(ar_stall_);
  }

  void take_read(Burst burst) {
    burst.data.resize(burst.beats * burst.beat_size);
    bytes.read(burst.base(), burst.data.data(), burst.data.size());
    log(now_, burst.base(), burst.data.size());
    delay(std::move(burst), reads_);
  }

  void take_write(Burst burst) {
    unfilled_.push_back(std::move(burst));
    fill_writes();
  }

  void take_write_beat(const WriteBeat& beat) {
    write_beats_.push_back(beat);
    fill_writes();
  }

  bool next_b(int* id, uint8_t* error) {
    const auto burst = first_due(writes_);
    if (burst == writes_.end() || !go(b_stall_)) return false;
    *id = burst->id;
    *error = !land(*burst);
    writes_.erase(burst);
    return true;
  }

  bool next_r(int* id, Word* data, uint8_t* error, uint8_t* last) {
    if (reading_.empty()) {
      const auto due = first_due(reads_);
      if (due == reads_.end()) return false;
      reading_.push_back(std::move(*due));
      reads_.erase(due);
      beats_read_ = 0;
    }
    if (!go(r_stall_)) return false;
    const Burst& burst = reading_.front();
    const size_t offset = beats_read_++ * burst.beat_size;
    const uint64_t address = burst.base() + offset;
    auto* lanes = reinterpret_cast<uint8_t*>(data);
    *id = burst.id;
    *error = is_faulty(address, burst.beat_size);
    *last = beats_read_ == burst.beats;
    if (*error || burst.beat_size < lanes_) fill_with_junk(lanes, lanes_);
    if (!*error) std::memcpy(lanes + address % lanes_, &burst.data[offset], burst.beat_size);
    if (*last) reading_.clear();
    return true;
  }

 private:
  using Bursts = std::deque<Burst>;

  bool is_faulty(uint64_t address, size_t size) const {
    if (address >= size_ || size > size_ - address) return true;
    return std::any_of(faults.begin(), faults.end(), [&](const auto& range) {
      return address < range.second && range.first < address + size;
    });
  }

  void delay(Burst burst, Bursts& queue) {
    burst.due = cycle_ + between(least_latency, most_latency);
    queue.push_back(std::move(burst));
  }

  // The oldest burst that is due and is not behind another with its ID.
  Bursts::iterator first_due(Bursts& queue) const {
    uint64_t blocked_ids = 0;
    return std::find_if(queue.begin(), queue.end(), [&](const Burst& burst) {
      const uint64_t id_bit = uint64_t{1} << burst.id % 64;
      const bool may_go = burst.due <= cycle_ && !(blocked_ids & id_bit);
      blocked_ids |= id_bit;
      return may_go;
    });
  }

  // Data may come before its address, so the two are paired here.
  void fill_writes() {
    while (!unfilled_.empty() && !write_beats_.empty()) {
      const bool full = append(unfilled_.front(), write_beats_.front());
      write_beats_.pop_front();
      if (!full) continue;
      delay(std::move(unfilled_.front()), writes_);
      unfilled_.pop_front();
    }
  }

  bool append(Burst& burst, const WriteBeat& beat) const {
    const uint64_t address = burst.base() + burst.data.size();
    uint64_t strobes_left = beat.strobes;
    for (uint64_t byte = address; byte < address + burst.beat_size; ++byte) {
      const size_t lane = byte & (lanes_ - 1);
      burst.data.push_back(beat.data[lane]);
      burst.strobes.push_back(beat.strobes >> lane & 1);
      if (byte >= burst.address) strobes_left &= ~(uint64_t{1} << lane);
    }
    const bool full = burst.data.size() == burst.beats * burst.beat_size;
    if (strobes_left != 0) fail("wstrb selects a byte outside its transfer");
    if (beat.last != full) fail("wlast disagrees with awlen");
    return full;
  }

  // Returns whether all of the burst could land.
  bool land(const Burst& burst) {
    bool landed = true;
    const auto begin = burst.strobes.begin(), end = burst.strobes.end();
    for (auto run = std::find(begin, end, 1); run != end;) {
      const auto run_end = std::find(run, end, 0);
      const uint64_t address = burst.base() + (run - begin);
      const uint8_t* data = &burst.data[run - begin];
      if (is_faulty(address, run_end - run)) {
        landed = false;
      } else {
        bytes.write(address, data, run_end - run);
        log(now_, address, 0, data, run_end - run);
      }
      run = std::find(run_end, end, 1);
    }
    return landed;
  }

  const size_t lanes_;
  const uint64_t size_;
  uint64_t now_ = 0, cycle_ = 0;
  unsigned aw_stall_ = 0, w_stall_ = 0, b_stall_ = 0, ar_stall_ = 0, r_stall_ = 0;
  Bursts reads_, reading_, unfilled_, writes_;  // `reading_` holds one burst at most
  unsigned beats_read_ = 0;
  std::deque<WriteBeat> write_beats_;
};

}  // namespace
}  // namespace gw_tb

using namespace gw_tb;

extern "C" {

// Called from Python.

int gw_tb_memory_create(uint64_t seed, unsigned lanes, uint64_t size) {
  return adopt(new Memory(seed, lanes, size));
}

void gw_tb_memory_read(int handle, uint64_t address, uint8_t* data, uint64_t size) {
  as<Memory>(handle).bytes.read(address, data, size);
}

void gw_tb_memory_write(int handle, uint64_t address, const uint8_t* data, uint64_t size) {
  as<Memory>(handle).bytes.write(address, data, size);
}

void gw_tb_memory_share(int handle, uint64_t address, uint8_t* bytes, uint64_t size) {
  as<Memory>(handle).bytes.share(address, bytes, size);
}

void gw_tb_memory_set_latency(int handle, unsigned least, unsigned most) {
  as<Memory>(handle).least_latency = least;
  as<Memory>(handle).most_latency = most;
}

void gw_tb_memory_add_fault(int handle, uint64_t start, uint64_t end) {
  as<Memory>(handle).faults.emplace_back(start, end);
}

void gw_tb_memory_clear_faults(int handle) { as<Memory>(handle).faults.clear(); }

void gw_tb_memory_erase(int handle) { as<Memory>(handle).bytes = {}; }

// Called from SystemVerilog.

void gw_tb_memory_cycle(int handle, uint64_t now, uint8_t* awready, uint8_t* wready,
                        uint8_t* arready) {
  as<Memory>(handle).start_cycle(now, awready, wready, arready);
}

void gw_tb_memory_burst(int handle, uint8_t write, int id, uint64_t address, unsigned beats,
                        unsigned size) {
  const Burst burst{id, address, beats, 1u << size};
  if (write) {
    as<Memory>(handle).take_write(burst);
  } else {
    as<Memory>(handle).take_read(burst);
  }
}

void gw_tb_memory_w(int handle, const Word* data, uint64_t strobes, uint8_t last) {
  WriteBeat beat{{}, strobes, last != 0};
  std::memcpy(beat.data.data(), data, kMaxLanes);
  as<Memory>(handle).take_write_beat(beat);
}

uint8_t gw_tb_memory_b(int handle, int* id, uint8_t* error) {
  return as<Memory>(handle).next_b(id, error);
}

uint8_t gw_tb_memory_r(int handle, int* id, Word* data, uint8_t* error, uint8_t* last) {
  return as<Memory>(handle).next_r(id, data, error, last);
}

}  // extern "C"
