/* pulse.h: tells a rank that is busy from one that is cut off. A thread trades a byte with the leader, or on the leader
 * with every other rank, twice a second. */
#ifndef TW_TEAM_PULSE_H
#define TW_TEAM_PULSE_H

#include <stdatomic.h>

#include "base/error.h"
#include "base/os_thread.h"

typedef struct {
    uint32_t first_peer, peer_count, silence_s;
    atomic_bool must_stop;
    tw_thread thread;
    struct tw_pulse_peer *peers;
} tw_pulse;

/* It must not move. */
TW_MUST_CHECK tw_status tw_pulse_start(tw_pulse *self, uint32_t rank, uint32_t size, uint32_t silence_s);
/* All ranks call this. It leaves no message on its way. */
void tw_pulse_stop(tw_pulse *self);

#endif
