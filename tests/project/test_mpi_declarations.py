"""Our declarations of MPI, against MPICH's own."""

import subprocess
from pathlib import Path

from thalweg._team import file_of_mpich

from .checkout import ROOT

COMPARISON = """
#include <mpi.h>
#include "team/library.h"
#define CHECK_CONSTANT(name, value) _Static_assert(TW_MPI_##name == MPI_##name, #name);
TW_MPI_CONSTANTS(CHECK_CONSTANT)
#define CHECK_TYPE(name, ...) \\
    _Static_assert(__builtin_types_compatible_p(__typeof__(tw_mpi.name), __typeof__(&MPI_##name)), #name);
TW_MPI_CALLS(CHECK_TYPE)
int main(void) { return TW_MPI_NO_STATUS != MPI_STATUSES_IGNORE; }
"""


def test_they_are_those_of_the_header(tmp_path):
    headers = [f"-I{Path(file_of_mpich('mpi.h')).parent}", f"-I{ROOT}/src", f"-I{ROOT}/include"]
    subprocess.run(["cc", *headers, "-xc", "-", "-o", tmp_path / "compare"], input=COMPARISON, text=True, check=True)
    assert subprocess.call([tmp_path / "compare"]) == 0
