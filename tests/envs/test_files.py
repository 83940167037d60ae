import os
import subprocess
import sys

import pytest

from gridmdp_envs.files import replacing

_DIES_WHILE_WRITING = """
import os, sys
from gridmdp_envs.files import replacing
with replacing(sys.argv[1]) as scratch:
    scratch.write_text("half")
    os._exit(9)
"""


def test_a_killed_write_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "results.csv"
    path.write_text("old")
    assert subprocess.run([sys.executable, "-c", _DIES_WHILE_WRITING, path], check=False).returncode == 9
    assert path.read_text() == "old"


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "results.csv"
    path.touch(0o600)
    with replacing(path) as scratch:
        scratch.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
