"""The SRAM PUF: judging read-outs, enrolling a chip and rebuilding its seed."""

from rasura.native.puf.assessment import Assessment, assess
from rasura.native.puf.construction import HELPER_BYTES, SRAM_BYTES
from rasura.native.puf.dumps import read_dumps
from rasura.native.puf.enrolment import ENROLMENT_READS, Enrolment, enrol, rebuild

__all__ = [
    "ENROLMENT_READS",
    "HELPER_BYTES",
    "SRAM_BYTES",
    "Assessment",
    "Enrolment",
    "assess",
    "enrol",
    "read_dumps",
    "rebuild",
]
