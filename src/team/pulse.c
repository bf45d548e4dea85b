#include "team/pulse.h"

#include <stdio.h>
#include <stdlib.h>

#include "team/library.h"

enum { NAP_US = 20000, NAPS_PER_BEAT = 25, NAPS_PER_SECOND = 50, LAST_NAP_US = 200 };

typedef struct tw_pulse_peer {
    int requests[2];
    bool is_trading, is_done;
    char says_last, heard_last;
    uint64_t naps; /* Since the last trade. They do not pass while this process is stopped, as a clock would. */
} peer;

static void trade(peer *each, uint32_t rank, bool is_last) {
    each->is_trading = true;
    each->says_last = (char)is_last;
    tw_mpi.Irecv_c(&each->heard_last, 1, TW_MPI_BYTE, (int)rank, TW_TAG_PULSE, TW_MPI_COMM_WORLD, &each->requests[0]);
    tw_mpi.Isend_c(&each->says_last, 1, TW_MPI_BYTE, (int)rank, TW_TAG_PULSE, TW_MPI_COMM_WORLD, &each->requests[1]);
}

static void follow(const tw_pulse *self, peer *each, uint32_t rank, bool must_stop) {
    if (each->is_trading && tw_mpi_are_done(each->requests, 2)) {
        each->is_trading = false;
        each->is_done = each->says_last && each->heard_last;
        each->naps = 0;
    }
    if (!each->is_trading && !each->is_done && (must_stop || each->naps >= NAPS_PER_BEAT)) {
        trade(each, rank, must_stop);
    }
    if (each->naps > ((uint64_t)self->silence_s * NAPS_PER_SECOND) + NAPS_PER_BEAT) {
        (void)fprintf(stderr, "thalweg: nothing has come from process %u for %u s, so the job ends\n", rank,
                      self->silence_s);
        _Exit(1);
    }
}

static void *beat(void *context) {
    tw_pulse *self = context;
    for (uint64_t slept_us = 0, done_count = 0; done_count < self->peer_count;) {
        bool must_stop = self->must_stop;
        tw_sleep_us(must_stop ? LAST_NAP_US : NAP_US);
        slept_us += must_stop ? LAST_NAP_US : NAP_US;
        done_count = 0;
        for (uint32_t index = 0; index < self->peer_count; index++) {
            peer *each = &self->peers[index];
            each->naps += each->is_done ? 0 : slept_us / NAP_US;
            follow(self, each, self->first_peer + index, must_stop);
            done_count += each->is_done;
        }
        slept_us %= NAP_US;
    }
    return NULL;
}

tw_status tw_pulse_start(tw_pulse *self, uint32_t rank, uint32_t size, uint32_t silence_s) {
    self->first_peer = rank == 0;
    self->peer_count = rank == 0 ? size - 1 : 1;
    self->silence_s = silence_s;
    self->peers = calloc(size, sizeof(peer));
    if (self->peers && tw_thread_start(&self->thread, beat, self)) {
        return TW_OK;
    }
    free(self->peers);
    return TW_OUT_OF_MEMORY;
}

void tw_pulse_stop(tw_pulse *self) {
    self->must_stop = true;
    tw_thread_join(self->thread);
    free(self->peers);
}
