#include "base/meter.h"

void tw_metering_lap(tw_metering *self) {
    uint64_t now_ns = tw_steady_ns();
    uint64_t duration_ns = now_ns - self->since_ns;
    tw_meter_add(tw_current_meter(self), TW_COUNT_BUSY_NS, duration_ns * tw_weight_of_time(self, duration_ns));
    self->since_ns = now_ns;
}

void tw_metering_restart(tw_metering *self, uint32_t weight) {
    self->weight = weight;
    self->since_ns = self->began_ns = weight ? tw_steady_ns() : 0;
}

void tw_metering_time_all(tw_metering *self) {
    if (self->may_time && self->weight == 0) {
        tw_metering_restart(self, 1);
    }
    self->weight = self->may_time;
}

tw_meter *tw_meter_like(tw_metering *self, const tw_metering *other, const tw_meter *others) {
    return others == &other->idle ? &self->idle : self->meters + (others - other->meters);
}
