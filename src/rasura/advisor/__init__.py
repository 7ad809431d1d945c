"""Says which erasure is sound and quickest for a device.

A prediction adds up the verifier's frames on the link, the protocol's labels at their measured
costs, the flash times, and a fixed cost for the order, which is that of a device with a PUF and the
default suite. `tests/advisor` holds it to within 10% of emulated erasures.

The emulator counts an instruction as one cycle, so silicon computes more slowly. Loss only scales
the link's time by the expected repeats. Time-outs are left out, and so is the test of the link,
which a report's seconds omit too. On a lossy link more late rounds are allowed until an honest
device passes 99 times in 100; if no number does, the protocol is unsound.
"""

from rasura.advisor.ranking import Advice, advise, goal_for
from rasura.advisor.timing import Chip

__all__ = ["Advice", "Chip", "advise", "goal_for"]
