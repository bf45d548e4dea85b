/* A swap starts with an all-to-all of envelopes. Each has a size, and the bytes too if they are few, so most swaps of a
 * small commit are one round. The rest goes from rank to rank.
 *
 * MPI's own waits spin a core for as long as they last, so these poll, and sleep for longer and longer. */
#include "team/team.h"

#include <stdlib.h>

#include "team/library.h"
#include "team/pulse.h"

enum {
    ENCLOSED_BYTES = 240,
    SPIN_COUNT = 300,
    FIRST_NAP_US = 20,
    LONGEST_NAP_US = 2000,
    LONGEST_NAP_IN_TRANSFER_US = 50, /* Bytes move only while both ends poll. */
    GRACE_MS = 1000,
    KEPT_BYTES = 64 << 10,
};

typedef enum { IS_WELL, HAS_FAILED, IS_LEAVING } condition;

typedef struct {
    uint64_t size;
    uint32_t condition;
    bool has_more, is_due;
    char bytes[ENCLOSED_BYTES];
} envelope;

struct tw_team {
    tw_team_facts facts;
    bool is_broken; /* A swap was abandoned, so MPI must not be called again. */
    atomic_bool is_in_use;
    tw_pulse pulse;
    tw_error failure;
    int *requests;
    envelope *sent, *received;
};

/* With a `lead`, it gives up soon after the run is cancelled. By then the others have usually come. */
static tw_status await(tw_team *team, uint32_t count, uint32_t longest_nap_us, tw_worker *lead) {
    uint64_t give_up_ms = TW_NEVER;
    uint64_t napped_us = 0;
    for (uint32_t tries = 0; !tw_mpi_are_done(team->requests, count); tries += tries < SPIN_COUNT) {
        if (tries < SPIN_COUNT) {
            tw_thread_yield();
            continue;
        }
        uint32_t nap_us = (uint32_t)TW_MIN(FIRST_NAP_US + (napped_us / 16), longest_nap_us);
        tw_sleep_us(nap_us);
        napped_us += nap_us;
        if (lead && tw_check_cancelled_now(lead) != TW_OK) {
            give_up_ms = TW_MIN(give_up_ms, tw_steady_ms() + GRACE_MS);
            team->is_broken = tw_steady_ms() >= give_up_ms;
            TW_TRY(team->is_broken ? TW_CANCELLED : TW_OK);
        }
    }
    return TW_OK;
}

/* Sets `failed_rank` to the first that is not well, and `failure` to its cause. */
static tw_status swap_envelopes(tw_team *team, condition own, tw_worker *lead) {
    tw_team_facts *facts = &team->facts;
    for (uint32_t rank = 0; rank < facts->size; rank++) {
        team->sent[rank].condition = own;
    }
    facts->round_count++;
    facts->sent_bytes += (facts->size - 1) * sizeof(envelope);
    tw_mpi.Ialltoall(team->sent, sizeof(envelope), TW_MPI_BYTE, team->received, sizeof(envelope), TW_MPI_BYTE,
                     TW_MPI_COMM_WORLD, team->requests);
    TW_TRY(await(team, 1, LONGEST_NAP_US, lead));
    uint32_t rank = 0;
    while (rank < facts->size && team->received[rank].condition == IS_WELL) {
        rank++;
    }
    facts->failed_rank = rank;
    if (rank < facts->size && team->received[rank].condition == IS_LEAVING) {
        tw_fail(&team->failure, TW_IO_FAILED, "its program has ended, and takes no part in this run");
    } else if (rank < facts->size) {
        tw_mpi.Ibcast(&team->failure, sizeof team->failure, TW_MPI_BYTE, (int)rank, TW_MPI_COMM_WORLD, team->requests);
        return await(team, 1, LONGEST_NAP_US, lead);
    }
    return TW_OK;
}

/* Joining and leaving */

tw_status tw_team_join(uint32_t silence_s, tw_team **out, tw_error *err) {
    static atomic_bool has_joined;
    static tw_team team;
    TW_TRY(atomic_exchange(&has_joined, true) ? tw_fail(err, TW_BAD_VALUE, "a process joins its team only once")
                                              : TW_OK);
    TW_TRY(tw_mpi_load(err));
    int threading = 0;
    int rank = 0;
    int size = 0;
    tw_mpi.Init_thread(NULL, NULL, TW_MPI_THREAD_MULTIPLE, &threading);
    TW_TRY(threading == TW_MPI_THREAD_MULTIPLE ? TW_OK
                                               : tw_fail(err, TW_IO_FAILED, "this MPI was built without threads"));
    tw_mpi.Comm_rank(TW_MPI_COMM_WORLD, &rank);
    tw_mpi.Comm_size(TW_MPI_COMM_WORLD, &size);
    team.facts = (tw_team_facts){(uint32_t)rank, (uint32_t)size, .failed_rank = (uint32_t)size};
    team.requests = calloc(2 * (size_t)size, sizeof *team.requests);
    team.sent = calloc(2 * (size_t)size, sizeof *team.sent);
    team.received = team.sent ? team.sent + size : NULL;
    *out = &team;
    return tw_error_complete(memset(err, 0, sizeof *err),
                             team.requests && team.sent
                                 ? tw_pulse_start(&team.pulse, team.facts.rank, team.facts.size, silence_s)
                                 : TW_OUT_OF_MEMORY);
}

static bool all_are_leaving(const tw_team *team) {
    bool are_leaving = true;
    for (uint32_t rank = 0; rank < team->facts.size; rank++) {
        are_leaving &= team->received[rank].condition == IS_LEAVING;
    }
    return are_leaving;
}

/* A process that exits without MPI_Finalize() has its launcher end the others. */
void tw_team_leave(tw_team *team) {
    if (team->is_broken || team->is_in_use) {
        return;
    }
    while (swap_envelopes(team, IS_LEAVING, NULL) == TW_OK && !all_are_leaving(team)) {
    }
    team->is_broken = true;
    tw_pulse_stop(&team->pulse);
    tw_mpi.Finalize();
}

tw_team_facts tw_team_describe(const tw_team *team) { return team->facts; }

/* A run's swaps */

tw_status tw_post_open(tw_post *self, tw_team *team, tw_arena *arena, tw_error *err) {
    if (team->is_broken) {
        return tw_fail(err, TW_CLOSED, "this process has left its team, or was interrupted while it waited for it");
    }
    uint32_t size = team->facts.size;
    tw_buffer *buffers = TW_ARRAY(arena, tw_buffer, 2 * (size_t)size);
    TW_TRY_ALLOC(buffers);
    if (atomic_exchange(&team->is_in_use, true)) {
        return tw_fail(err, TW_BAD_VALUE, "several processes can share only one run at a time");
    }
    team->facts.failed_rank = size;
    for (uint32_t index = 0; index < 2 * size; index++) {
        buffers[index] = tw_buffer_make(arena->memory);
    }
    *self = (tw_post){team, team->facts.rank, size, buffers, buffers + size, false};
    return TW_OK;
}

void tw_post_fail(tw_post *self, const tw_error *failure, tw_worker *lead) {
    if (self->team && !self->is_over) {
        self->is_over = true;
        self->team->failure = *failure;
        /* After any other failure the run is cancelled too, but the others may be long in coming, and will come. */
        (void)(swap_envelopes(self->team, HAS_FAILED, failure->status == TW_CANCELLED ? lead : NULL) == TW_OK);
        self->team->facts.failed_rank = self->rank;
    }
}

static void free_above(tw_post *self, size_t kept_bytes) {
    for (uint32_t index = 0; index < 2 * self->size; index++) {
        if (self->out[index].capacity > kept_bytes) {
            tw_buffer_free(&self->out[index]);
        }
    }
}

void tw_post_close(tw_post *self) {
    free_above(self, 0);
    if (self->team) {
        self->team->is_in_use = false;
    }
}

void tw_post_trim(tw_post *self) { free_above(self, KEPT_BYTES); }

/* A rank that has no room for what is coming could not say so any more, and the others would wait for ever. */
static tw_status make_room(tw_post *self) {
    for (uint32_t rank = 0; rank < self->size; rank++) {
        self->in[rank].size = 0;
        if (rank != self->rank && tw_buffer_reserve(&self->in[rank], self->team->received[rank].size) != TW_OK) {
            self->team->is_broken = true;
            return TW_OUT_OF_MEMORY;
        }
    }
    return TW_OK;
}

static tw_status transfer(tw_post *self, bool tells_all) {
    tw_team *team = self->team;
    uint32_t count = 0;
    TW_TRY(make_room(self));
    for (uint32_t step = 1; step < self->size; step++) {
        uint32_t rank = (self->rank + step) % self->size;
        const tw_buffer *out = &self->out[tells_all ? self->rank : rank];
        tw_buffer *in = &self->in[rank];
        in->size = team->received[rank].size;
        if (in->size > ENCLOSED_BYTES) {
            tw_mpi.Irecv_c(in->data, (long long)in->size, TW_MPI_BYTE, (int)rank, TW_TAG_DATA, TW_MPI_COMM_WORLD,
                           &team->requests[count++]);
        } else {
            memcpy(in->data, team->received[rank].bytes, in->size);
        }
        if (out->size > ENCLOSED_BYTES) {
            tw_mpi.Isend_c(out->data, (long long)out->size, TW_MPI_BYTE, (int)rank, TW_TAG_DATA, TW_MPI_COMM_WORLD,
                           &team->requests[count++]);
            team->facts.sent_bytes += out->size;
        }
    }
    return await(team, count, LONGEST_NAP_IN_TRANSFER_US, NULL);
}

static tw_status swap(tw_post *self, bool tells_all, tw_worker *lead) {
    tw_team *team = self->team;
    for (uint32_t rank = 0; rank < self->size; rank++) {
        const tw_buffer *out = &self->out[tells_all ? self->rank : rank];
        team->sent[rank].size = out->size;
        if (out->size && out->size <= ENCLOSED_BYTES) {
            memcpy(team->sent[rank].bytes, out->data, out->size);
        }
    }
    self->is_over = true;
    TW_TRY(swap_envelopes(team, IS_WELL, lead));
    if (team->facts.failed_rank < self->size) {
        const tw_error *cause = &team->failure;
        /* Only the leader's run can be cancelled with nothing wrong. */
        bool is_fault = cause->status == TW_CANCELLED && team->facts.failed_rank != TW_LEADER;
        tw_fail(&lead->error, is_fault ? TW_CALLBACK_FAILED : cause->status, "process %u: %s", team->facts.failed_rank,
                is_fault ? "it was interrupted, or a callback failed" : cause->message);
        tw_error_set_origin(&lead->error, cause->origin);
        return lead->error.status;
    }
    TW_TRY(transfer(self, tells_all));
    self->is_over = false;
    tw_buffer own = self->out[self->rank];
    self->out[self->rank] = self->in[self->rank];
    self->in[self->rank] = own;
    for (uint32_t rank = 0; rank < self->size; rank++) {
        self->out[rank].size = 0;
    }
    return TW_OK;
}

tw_status tw_post_swap(tw_post *self, tw_worker *lead) { return swap(self, false, lead); }

tw_status tw_post_swap_some(tw_post *self, bool *has_more, bool *is_due, tw_worker *lead) {
    for (envelope *each = self->team->sent; each < self->team->sent + self->size; each++) {
        each->has_more = *has_more;
        each->is_due = *is_due;
    }
    TW_TRY(swap(self, false, lead));
    for (const envelope *each = self->team->received; each < self->team->received + self->size; each++) {
        *has_more |= each->has_more;
        *is_due |= each->is_due;
    }
    return TW_OK;
}

tw_status tw_post_tell_all(tw_post *self, tw_worker *lead) { return swap(self, true, lead); }

static tw_status combine(tw_post *self, int64_t *numbers, uint32_t count, bool adds, tw_worker *lead) {
    TW_TRY(tw_buffer_append(&self->out[self->rank], numbers, count * sizeof *numbers));
    TW_TRY(tw_post_tell_all(self, lead));
    for (uint32_t rank = 0; rank < self->size; rank++) {
        const int64_t *others = (const int64_t *)self->in[rank].data;
        for (uint32_t index = 0; rank != self->rank && index < count; index++) {
            numbers[index] = adds ? numbers[index] + others[index] : TW_MAX(numbers[index], others[index]);
        }
    }
    return TW_OK;
}

tw_status tw_post_agree_on_greatest(tw_post *self, int64_t *numbers, uint32_t count, tw_worker *lead) {
    return combine(self, numbers, count, false, lead);
}

tw_status tw_post_add_up(tw_post *self, int64_t *numbers, uint32_t count, tw_worker *lead) {
    return combine(self, numbers, count, true, lead);
}
