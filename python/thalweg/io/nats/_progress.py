"""Which messages of a stream a source has taken.

A consumer first delivers messages in the stream's order, and numbers its deliveries. Those that go astray come again
only after later ones. So the last sequence is not enough: wherever the numbers jump, the stretch that was passed over
is kept as a gap, until its messages have come or the consumer no longer owes them.
"""

from __future__ import annotations

import bisect
import time

from thalweg.io._links import Lost

_NS_PER_S = 10**9


def _numbers_of(reply: bytes) -> list[bytes]:
    """How often the message has been delivered, its sequence, the delivery's number, and the message's time."""
    tokens = reply.split(b".")
    return tokens[4:8] if len(tokens) == 9 else tokens[6:10]  # The longer form has a domain and an account.


class Progress:
    """A delivery is known by the subject that acknowledges it."""

    def __init__(self, last: int = 0, last_time_ns: int = 0, gaps: list[list[int]] | None = None) -> None:
        self.last = last
        self.last_time_ns = last_time_ns
        self.gaps = gaps or []  # The first and the last sequence of each, in order.
        self.expect(None)

    def expect(self, delivery: int | None) -> None:
        """The number of the next delivery, if it is known that none has gone astray."""
        self._next_delivery = delivery
        self._has_missed = delivery is None

    def admit_in_order(self, replies: list[bytes]) -> None:
        """For a consumer that delivers nothing twice."""
        _, sequence, delivery, time_ns = map(int, _numbers_of(replies[-1]))
        if delivery - len(replies) + 1 != self._next_delivery:
            raise Lost("messages went astray")
        self.last, self.last_time_ns, self._next_delivery = sequence, time_ns, delivery + 1

    def admit(self, reply: bytes) -> bool:
        """Notes a delivery, and says whether its message is new."""
        delivered_count, sequence, delivery, time_ns = map(int, _numbers_of(reply))
        self._has_missed |= delivery != self._next_delivery
        self._next_delivery = delivery + 1
        if sequence <= self.last:
            return self._fill_gap(sequence)
        if self._has_missed and sequence > self.last + 1:
            self.gaps.append([self.last + 1, sequence - 1])
        # All that went astray lies before a message that had not been delivered yet.
        self._has_missed &= delivered_count > 1
        self.last, self.last_time_ns = sequence, time_ns
        return True

    def _fill_gap(self, sequence: int) -> bool:
        index = bisect.bisect_right(self.gaps, sequence, key=lambda gap: gap[0]) - 1
        if index < 0 or sequence > self.gaps[index][1]:
            return False
        first, last = self.gaps[index]
        self.gaps[index : index + 1] = [
            gap for gap in ([first, sequence - 1], [sequence + 1, last]) if gap[0] <= gap[1]
        ]
        return True

    def close_gaps(self, acknowledged: int) -> None:
        """The consumer will deliver nothing up to this sequence again."""
        self.gaps = [gap for gap in self.gaps if gap[1] > acknowledged]

    def fits(self, first: int, first_time: str, last: int) -> bool:
        """Whether a stream with these bounds can be the one that was read. Its time is in RFC 3339, and UTC."""
        seconds, fraction = divmod(self.last_time_ns, _NS_PER_S)
        last_time = f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{fraction:09}"
        return last >= self.last and not (0 < first <= self.last and first_time.removesuffix("Z") > last_time)
