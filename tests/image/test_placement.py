import hashlib
import re

import pytest

from rasura.errors import InputError
from rasura.image import Image, Segment
from rasura.span import Span
from tests.image.files import CODE, DIGEST, FLAT, SEGMENTS, SLOT, ihex, parse, refusal, text


def test_an_image_rebuilt_from_its_segments_is_the_same_image():
    image = Image("ihex", SLOT, SEGMENTS)
    assert image == parse(text("ihex"))
    assert (image.slot_sha256, image.flatten(), image.size) == (DIGEST, FLAT, len(FLAT))
    assert image.gaps == (Span(0xFF00 + len(CODE), 0x1100 - len(CODE)),)


def test_unwritten_bytes_take_the_erased_value():
    slot = Span(0xFF00 - 70_000, 200_000)
    image = parse(text("srec"), slot, erased_value=0)
    flat = bytes(70_000) + CODE.ljust(0x1100, b"\0") + SEGMENTS[1].data
    assert image.flatten() == flat
    assert image.slot_sha256 == hashlib.sha256(flat.ljust(slot.length, b"\0")).digest()


@pytest.mark.parametrize("segments", [SEGMENTS[::-1], SEGMENTS[:1] * 2, (Segment(0, b"a"),)])
def test_an_image_cannot_be_built_from_misplaced_segments(segments):
    with pytest.raises(InputError):
        Image("bin", SLOT, segments)


def test_a_contradiction_names_the_address_and_both_lines():
    file = ihex((0, 0xFF04, b"efXh"), (0, 0xFF20, b"z"), (0, 0xFF00, b"abcdefghij"))
    assert refusal(file) == (
        "conflicting-overlap: address 0x0000ff06 is given two values: "
        "0x67 (line 3) and 0x58 (line 1)"
    )
    assert parse(file, exclude=[Span(0xFF06, 1)]).flatten().startswith(b"abcdef\xffhij")


@pytest.mark.parametrize("strays", [1, 2, 9])
def test_the_suggested_excludes_make_the_file_fit(strays):
    extra = [Segment(0x1000_0000 + 16 * index, b"opts") for index in range(strays)]
    file = text("ihex", (Segment(0xFEF0, b"up"), *SEGMENTS, *extra))
    message = refusal(file)
    assert message.startswith("outside-slot: data at 0x0000fef0-0x0000fef1 (line 1)")
    image = parse(file, exclude=[Span.parse(s) for s in re.findall(r"--exclude (\S+)", message)])
    assert image.segments == SEGMENTS
    assert image.excluded == (Span(0xFEF0, 2), *(segment.span for segment in extra))


def test_firmware_linked_elsewhere_is_told_the_address_and_not_to_exclude_itself():
    message = refusal(text("srec", (Segment(0, CODE),)))
    assert "link the firmware for address 0x0000ff00" in message
    assert "--exclude" not in message


def test_a_raw_binary_may_fill_the_slot_but_not_pass_it():
    full = CODE.ljust(SLOT.length, b"\1")
    assert parse(full).size == SLOT.length
    assert refusal(full + b"\1").startswith("outside-slot: data at 0x00013f00-0x00013f00 is")


def test_overlapping_excludes_report_only_what_they_dropped():
    image = parse(text("ti-txt"), exclude=[Span(0x11004, 99), Span(0, 4), Span(0x10F00, 0x106)])
    assert (image.segments, image.excluded) == (SEGMENTS[:1], (SEGMENTS[1].span,))


def test_excluding_everything_is_refused():
    assert refusal(text("ihex"), exclude=[SLOT]) == "empty: --exclude leaves no data"
