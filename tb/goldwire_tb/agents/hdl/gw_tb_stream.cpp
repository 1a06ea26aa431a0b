// Frame streams and probes.
#include <algorithm>
#include <cstring>
#include <deque>

#include "gw_tb_agent.h"

namespace gw_tb {
namespace {

// Both ends of a stream. It logs each frame as (tuser, the time of its first beat, the bytes).
class Stream : public Agent {
 public:
  Stream(uint64_t seed, size_t lanes) : Agent(seed), lanes_(lanes) {}

  size_t pending() const override { return unseen_; }

  void send(Bytes frame, uint64_t user) {
    to_send_.push_back({std::move(frame), user});
    ++unseen_;
  }

  bool ready() { return go(stalled_for_); }

  bool next_beat(Word* data, uint64_t* keep, uint8_t* last, uint64_t* user) {
    if (to_send_.empty() || !go(stalled_for_)) return false;
    const Queued& frame = to_send_.front();
    const size_t count = std::min(lanes_, frame.bytes.size() - sent_);
    if (count < lanes_) fill_with_junk(data, lanes_);
    std::memcpy(data, frame.bytes.data() + sent_, count);
    sent_ += count;
    *keep = UINT64_MAX >> (kMaxLanes - count);
    *user = frame.user;
    *last = sent_ == frame.bytes.size();
    if (*last) {
      to_send_.pop_front();
      sent_ = 0;
    }
    return true;
  }

  void see_beat(uint64_t now, const Word* data, uint64_t keep, bool last, uint64_t user) {
    if (seen_.empty()) first_beat_at_ = now;
    const auto* bytes = reinterpret_cast<const uint8_t*>(data);
    seen_.insert(seen_.end(), bytes, bytes + __builtin_popcountll(keep));
    if (!last) return;
    log(now, user, first_beat_at_, seen_.data(), seen_.size());
    seen_.clear();
    if (unseen_ > 0) --unseen_;
  }

 private:
  struct Queued {
    Bytes bytes;
    uint64_t user;
  };

  const size_t lanes_;
  std::deque<Queued> to_send_;
  size_t sent_ = 0, unseen_ = 0;
  unsigned stalled_for_ = 0;
  Bytes seen_;
  uint64_t first_beat_at_ = 0;
};

// Logs each sample as its bytes, lowest first.
class Probe : public Agent {
 public:
  explicit Probe(size_t size) : size_(size) {}
  void sample(uint64_t now, const Word* word) { log(now, 0, 0, word, size_); }

 private:
  const size_t size_;
};

}  // namespace
}  // namespace gw_tb

using namespace gw_tb;

extern "C" {

// Called from Python.

int gw_tb_stream_create(uint64_t seed, unsigned lanes) { return adopt(new Stream(seed, lanes)); }

int gw_tb_probe_create(unsigned size) { return adopt(new Probe(size)); }

void gw_tb_stream_send(int handle, const uint8_t* frame, uint64_t size, uint64_t user) {
  as<Stream>(handle).send(Bytes(frame, frame + size), user);
}

// Called from SystemVerilog.

uint8_t gw_tb_source_next(int handle, Word* data, uint64_t* keep, uint8_t* last, uint64_t* user) {
  return as<Stream>(handle).next_beat(data, keep, last, user);
}

uint8_t gw_tb_sink_ready(int handle) { return as<Stream>(handle).ready(); }

void gw_tb_stream_beat(int handle, uint64_t now, const Word* data, uint64_t keep, uint8_t last,
                       uint64_t user) {
  as<Stream>(handle).see_beat(now, data, keep, last, user);
}

void gw_tb_probe_sample(int handle, uint64_t now, const Word* word) {
  as<Probe>(handle).sample(now, word);
}

}  // extern "C"
