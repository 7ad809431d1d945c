"""How many labels each graph has, and how deep it is. `device/src/erase` computes them.

A node's label is `H(protocol code, nonce, LE32(id), its parents' labels)`, and ids count from 0,
layer by layer. A *mix* of width `w` is a butterfly, a layer that copies, and the butterfly
reversed. A *connector* is a layer of inputs and a mix.

A PoSE graph labels memory in blocks of `2^n` cells, each the base of the right copy of G(n + 1) in
section VII of the PoSE paper; a block that does not fit is cut short, as in its Theorem 5. Flash
could not take that many writes, so each of its blocks is labelled in RAM and written once. No keyed
pass follows the rounds, since a cheat could compute the labels again while nobody times it.

The times that "Empirical Evaluation of Memory-Erasure Protocols" prints for PoSE_graph and DFKP are
in the ratio of these counts, to within 3%.
"""

from dataclasses import dataclass

LIGHT_BLOCK_CELLS = 16
#: The tag, nonce and id that come before a label's parents.
PREFIX_BYTES = 37


@dataclass(frozen=True)
class Labels:
    """Calls of the hash, by the parents that they take: inputs of 37, 69 and 101 bytes."""

    no_parent: int = 0
    one_parent: int = 0
    two_parents: int = 0

    @property
    def total(self) -> int:
        return self.no_parent + self.one_parent + self.two_parents

    @property
    def input_bytes(self) -> int:
        return PREFIX_BYTES * self.total + 32 * self.one_parent + 64 * self.two_parents

    def __add__(self, other: "Labels") -> "Labels":
        return Labels(
            self.no_parent + other.no_parent,
            self.one_parent + other.one_parent,
            self.two_parents + other.two_parents,
        )

    def __mul__(self, times: int) -> "Labels":
        return Labels(self.no_parent * times, self.one_parent * times, self.two_parents * times)


def power_below(cells: int) -> int:
    """Return the greatest power of two that is at most `cells`."""
    return 1 << cells.bit_length() - 1


def dfkp(cells: int) -> Labels:
    return Labels(no_parent=cells, two_parents=cells * (cells - 1) // 2)


def kk(cells: int) -> Labels:
    width = power_below(cells)
    return Labels(no_parent=2 * width, two_parents=width // 2 + cells) + _core(width // 2)


@dataclass(frozen=True)
class Block:
    """A PoSE graph, of which memory takes as many copies as it needs."""

    cells: int
    #: Whether it lacks the inner connectors of the authors' graph.
    sweep: bool

    @property
    def depth(self) -> int:
        """The hashes, one after another, that a missing label is proved to cost.

        The timing rule is that a round is bounded below the time that these take.
        """
        levels = self.cells.bit_length() - 1
        return (levels + 1) * (levels + 2) + 2 if self.sweep else self.cells

    def labels(self, cells: int) -> Labels:
        """Count the labels of one memory. A part of a block costs as much as a whole one."""
        bare, fed = Labels(no_parent=1), Labels(one_parent=1)
        for width in (1 << level for level in range(self.cells.bit_length() - 1)):
            inner = Labels() if self.sweep else _connector(width)
            bare += _connector(width) + fed
            fed = fed * 2 + inner + Labels(two_parents=width) + _mix(width)
        return (bare + _connector(self.cells) + fed) * -(-cells // self.cells)


def _connector(width: int) -> Labels:
    return Labels(one_parent=width) + _mix(width)


def _mix(width: int) -> Labels:
    return Labels(one_parent=width, two_parents=2 * width * (width.bit_length() - 1))


def _core(width: int) -> Labels:
    ptc = Labels(one_parent=width)
    if width > 1:
        ptc += Labels(two_parents=width + width // 2) + _core(width // 2)
    return (_mix(width) + ptc) * 2 + Labels(one_parent=width)
